import hypothesis

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
hypothesis.settings.load_profile("seeded")
