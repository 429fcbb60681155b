"""The data version of each release at which something changed for us. A world's files are stamped with it."""

V1_13 = 1519
V1_14 = 1952
V1_16_SNAPSHOT = 2529  # from here on no index of a chunk spans two longs
V1_16 = 2566
V1_16_5 = 2586
V1_17 = 2724
V1_18_SNAPSHOT = 2844  # from here on a chunk has no `Level`
V1_18 = 2860
V1_19_4 = 3337
V1_20 = 3463
V1_20_2 = 3578
V1_20_3 = 3698
V1_20_5 = 3837
V1_21_2 = 4080
V1_21_4 = 4189
V1_21_5 = 4325
V1_21_9 = 4554
V1_21_11 = 4671
V26_1 = 4786
V26_3 = 5023
V26_4_SNAPSHOT = 5119  # from here on listed blocks have properties that are not listed
NEWEST = 5131  # 26.4 Pre-release 1
LISTED = range(V26_1, 4800)  # those whose blocks `block_types` lists
