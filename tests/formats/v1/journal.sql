-- A journal as format 1 stores it. Never edit this: add a folder for a later format.
PRAGMA application_id=1296258123;
PRAGMA user_version=1;
BEGIN TRANSACTION;
CREATE TABLE agents (
        name TEXT PRIMARY KEY, role TEXT NOT NULL, player TEXT, tools BLOB NOT NULL,
        unattended INTEGER NOT NULL, revoked INTEGER NOT NULL, token_hash TEXT
    );
INSERT INTO "agents" VALUES('bot','assistant','Wren',CAST('["command","whoami"]' AS BLOB),0,0,'e9e820d3c775ee4d89255e5a1d986b9e840c758b103a0ac4f65f6d3a0b8d5437');
CREATE TABLE answers (
        agent TEXT NOT NULL, key TEXT NOT NULL, effect INTEGER NOT NULL, answer TEXT,
        every_time INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (agent, key, effect)
    );
INSERT INTO "answers" VALUES('bot','command:give',2,'yes',0,1800000000.0);
INSERT INTO "answers" VALUES('bot','command:ban',3,'no',1,1800000000.0);
CREATE TABLE asks (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, operation TEXT NOT NULL, digest TEXT NOT NULL,
        state TEXT NOT NULL, at REAL NOT NULL, expires REAL NOT NULL,
        needs BLOB NOT NULL, params BLOB NOT NULL
    );
INSERT INTO "asks" VALUES('a2637e4b02','bot','command','225bc3d2f5b3b46408328d3ab15a46cfe4a9233600b4191b1da48b94593d6bef','denied',1800000000.0,1800086400.0,CAST('[{"effect":3,"key":"command:ban","once":true}]' AS BLOB),CAST('{"command":"ban Wren"}' AS BLOB));
INSERT INTO "asks" VALUES('c517bd48c6','bot','command','ff2b7432bebc8a9da65f9eb0e658fb12b8c446fa333da768317e0da573291ebd','pending',1800000000.0,1800086400.0,CAST('[{"effect":3,"key":"command:op","once":true}]' AS BLOB),CAST('{"command":"op Wren"}' AS BLOB));
CREATE TABLE audit (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, agent TEXT NOT NULL, transport TEXT NOT NULL,
        operation TEXT NOT NULL, effect INTEGER NOT NULL, params BLOB NOT NULL, code TEXT, message TEXT
    );
INSERT INTO "audit" VALUES(1,1800000000.0,'owner','test','agent_add',2,CAST('{"name":"bot","player":"Wren","tools":["command","whoami"]}' AS BLOB),'ok',NULL);
INSERT INTO "audit" VALUES(2,1800000000.0,'owner','test','allow',2,CAST('{"agent":"bot","key":"command:give"}' AS BLOB),'ok',NULL);
INSERT INTO "audit" VALUES(3,1800000000.0,'bot','test','command',2,CAST('{"command":"give Wren cake"}' AS BLOB),'ok',NULL);
INSERT INTO "audit" VALUES(4,1800000000.0,'bot','test','command',3,CAST('{"command":"ban Wren"}' AS BLOB),'approval_required','Nothing was run: command:ban (destructive) needs the owner''s approval. The owner can answer with `toolkit approve a2637e4b02`. Call again after that.');
INSERT INTO "audit" VALUES(5,1800000000.0,'owner','test','deny',2,CAST('{"id":"a2637e4b02"}' AS BLOB),'ok',NULL);
INSERT INTO "audit" VALUES(6,1800000000.0,'bot','test','command',3,CAST('{"command":"op Wren"}' AS BLOB),'approval_required','Nothing was run: command:op (destructive) needs the owner''s approval. The owner can answer with `toolkit approve c517bd48c6`. Call again after that.');
INSERT INTO "audit" VALUES(7,1800000000.0,'owner','test','operation_switch',2,CAST('{"name":"mark","on":false}' AS BLOB),'ok',NULL);
CREATE TABLE audit_steps (
        entry INTEGER NOT NULL REFERENCES audit ON DELETE CASCADE, number INTEGER NOT NULL,
        step TEXT NOT NULL, PRIMARY KEY (entry, number)
    ) WITHOUT ROWID;
INSERT INTO "audit_steps" VALUES(3,1,'give Wren cake');
CREATE TABLE contexts (id TEXT NOT NULL UNIQUE, at REAL NOT NULL, whole INTEGER NOT NULL, body BLOB);
INSERT INTO "contexts" VALUES('ctx-8c997d02-5ef2-4ed3-8d77-b34c8eb66d58',1800000000.0,1,CAST('{"schema":"player-context/1","uuid":"448a9b5a-70a4-3580-8434-cb045d45ca1f","name":"Wren","tick":0,"timing":"receipt","dimension":"minecraft:overworld","x":8.5,"y":70.0,"z":2.5,"yaw":0.0,"pitch":0.0,"view":{"type":"block","distance":2.5,"block":"minecraft:barrel","pos":[8,71,5],"face":"north","hit":[8.5,71.62000000476837,5.0]},"context_id":"ctx-8c997d02-5ef2-4ed3-8d77-b34c8eb66d58","seq":1,"capturedAt":1798174703841}' AS BLOB));
INSERT INTO "contexts" VALUES('ctx-11ba094f-bb31-40fa-9451-87760a2958e0',1800000000.0,1,CAST('{"schema":"player-context/1","uuid":"448a9b5a-70a4-3580-8434-cb045d45ca1f","name":"Wren","tick":0,"timing":"receipt","dimension":"minecraft:overworld","x":8.5,"y":70.0,"z":2.5,"yaw":0.0,"pitch":0.0,"view":{"type":"block","distance":2.5,"block":"minecraft:barrel","pos":[8,71,5],"face":"north","hit":[8.5,71.62000000476837,5.0]},"context_id":"ctx-11ba094f-bb31-40fa-9451-87760a2958e0","seq":2,"capturedAt":1798174703843}' AS BLOB));
CREATE TABLE deliveries (
        receiver TEXT NOT NULL REFERENCES receivers ON DELETE CASCADE, seq INTEGER NOT NULL,
        dead INTEGER NOT NULL DEFAULT 0, since REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
        reason TEXT, body BLOB NOT NULL, PRIMARY KEY (receiver, seq)
    );
INSERT INTO "deliveries" VALUES('hook',2,1,1800000000.0,1,'HTTP 404',CAST('{"type":"chat","millis":1798174703841,"seq":2,"text":"@agent first","sender":"Wren","context_id":"ctx-8c997d02-5ef2-4ed3-8d77-b34c8eb66d58","context":{"schema":"player-context/1","uuid":"448a9b5a-70a4-3580-8434-cb045d45ca1f","name":"Wren","tick":0,"timing":"receipt","dimension":"minecraft:overworld","x":8.5,"y":70.0,"z":2.5,"yaw":0.0,"pitch":0.0,"view":{"type":"block"}},"event":true,"receivedAt":1800000000000,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:2","category":"chat","contextId":"ctx-8c997d02-5ef2-4ed3-8d77-b34c8eb66d58"}' AS BLOB));
INSERT INTO "deliveries" VALUES('hook',3,0,1800000000.0,0,NULL,CAST('{"type":"chat","millis":1798174703843,"seq":3,"text":"@agent second","sender":"Wren","context_id":"ctx-11ba094f-bb31-40fa-9451-87760a2958e0","context":{"schema":"player-context/1","uuid":"448a9b5a-70a4-3580-8434-cb045d45ca1f","name":"Wren","tick":0,"timing":"receipt","dimension":"minecraft:overworld","x":8.5,"y":70.0,"z":2.5,"yaw":0.0,"pitch":0.0,"view":{"type":"block"}},"event":true,"receivedAt":1800000000000,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:3","category":"chat","contextId":"ctx-11ba094f-bb31-40fa-9451-87760a2958e0"}' AS BLOB));
CREATE TABLE events (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, category TEXT NOT NULL,
        bytes_so_far INTEGER NOT NULL, body BLOB NOT NULL
    );
INSERT INTO "events" VALUES(1,1800000000.0,'hello',390,CAST('{"type":"hello","mod":"mc-agent-interface","version":"0.8.0","protocol":1,"minecraft":"26.2","port":37853,"instance":"server","capabilities":["state","entities","player","player:view","command","context","wait","mark","snapshot","events:game","events:chat"],"simulator":true,"receivedAt":1800000000000,"seq":1,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:1","category":"hello"}' AS BLOB));
INSERT INTO "events" VALUES(2,1800000000.0,'chat',937,CAST('{"type":"chat","millis":1798174703841,"seq":2,"text":"@agent first","sender":"Wren","context_id":"ctx-8c997d02-5ef2-4ed3-8d77-b34c8eb66d58","context":{"schema":"player-context/1","uuid":"448a9b5a-70a4-3580-8434-cb045d45ca1f","name":"Wren","tick":0,"timing":"receipt","dimension":"minecraft:overworld","x":8.5,"y":70.0,"z":2.5,"yaw":0.0,"pitch":0.0,"view":{"type":"block"}},"event":true,"receivedAt":1800000000000,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:2","category":"chat","contextId":"ctx-8c997d02-5ef2-4ed3-8d77-b34c8eb66d58"}' AS BLOB));
INSERT INTO "events" VALUES(3,1800000000.0,'chat',1485,CAST('{"type":"chat","millis":1798174703843,"seq":3,"text":"@agent second","sender":"Wren","context_id":"ctx-11ba094f-bb31-40fa-9451-87760a2958e0","context":{"schema":"player-context/1","uuid":"448a9b5a-70a4-3580-8434-cb045d45ca1f","name":"Wren","tick":0,"timing":"receipt","dimension":"minecraft:overworld","x":8.5,"y":70.0,"z":2.5,"yaw":0.0,"pitch":0.0,"view":{"type":"block"}},"event":true,"receivedAt":1800000000000,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:3","category":"chat","contextId":"ctx-11ba094f-bb31-40fa-9451-87760a2958e0"}' AS BLOB));
INSERT INTO "events" VALUES(4,1800000000.0,'game',1693,CAST('{"type":"game","millis":1798174703853,"text":"Gave 1 [Cake] to Wren","event":true,"echo":true,"receivedAt":1800000000000,"seq":4,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:4","category":"game"}' AS BLOB));
INSERT INTO "events" VALUES(5,1800000000.0,'approval',1992,CAST('{"type":"approval_asked","category":"approval","ask":"a2637e4b02","agent":"bot","text":"bot asks for command:ban (destructive). See `toolkit approvals show a2637e4b02`.","operation":"command","url":null,"receivedAt":1800000000000,"seq":5,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:5"}' AS BLOB));
INSERT INTO "events" VALUES(6,1800000000.0,'approval',2290,CAST('{"type":"approval_asked","category":"approval","ask":"c517bd48c6","agent":"bot","text":"bot asks for command:op (destructive). See `toolkit approvals show c517bd48c6`.","operation":"command","url":null,"receivedAt":1800000000000,"seq":6,"streamId":"18fbcbc8f1d675de","eventId":"18fbcbc8f1d675de:6"}' AS BLOB));
CREATE TABLE keys (
        agent TEXT NOT NULL, key TEXT NOT NULL, at REAL NOT NULL, digest TEXT NOT NULL, outcome BLOB,
        PRIMARY KEY (agent, key)
    );
INSERT INTO "keys" VALUES('bot','k',1800000000.0,'1ebc8e0310114d939a2de3e99b8452c5e62f3dafbdf63a2dd5f790422dc69435',CAST('{"ok":true,"result":{"type":"cmd_ack","millis":1798174703853,"detail":"give Wren cake","output":["Gave 1 [Cake] to Wren"]}}' AS BLOB));
CREATE TABLE receivers (name TEXT PRIMARY KEY, filter BLOB NOT NULL);
INSERT INTO "receivers" VALUES('hook',CAST('{"echoes":false,"events":["chat"],"max_age":1800,"pattern":"@agent","sender_rate":5,"senders":[],"types":[]}' AS BLOB));
CREATE TABLE store (
        namespace TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (namespace, key)
    ) WITHOUT ROWID;
INSERT INTO "store" VALUES('access','off',CAST('["mark"]' AS BLOB));
INSERT INTO "store" VALUES('configured_receivers','hook',CAST('{"echoes":false,"events":["chat"],"max_age":1800,"pattern":"@agent","sender_rate":5,"senders":[],"types":[]}' AS BLOB));
INSERT INTO "store" VALUES('events','stream_id',CAST('"18fbcbc8f1d675de"' AS BLOB));
INSERT INTO "store" VALUES('owner','token',CAST('"owner-token-of-the-fixture"' AS BLOB));
INSERT INTO "store" VALUES('plugin:sky','last',CAST('{"kind":"rain"}' AS BLOB));
CREATE INDEX events_by_category ON events (category);
CREATE INDEX contexts_by_age ON contexts (at);
CREATE INDEX deliveries_in_order ON deliveries (receiver, dead, seq, since);
CREATE INDEX keys_by_age ON keys (at);
CREATE INDEX audit_unfinished ON audit (id) WHERE code IS NULL;
CREATE INDEX asks_by_call ON asks (agent, digest)
    ;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('audit',7);
COMMIT;
