-- {"time":1799419586199315,"peers":"http://127.0.0.1:36537","request":{"message":{"messageId":"Is it raining?","contextId":"weather","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]},"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}},"finished":{"id":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T14:46:24.939Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}},"waiting":{"id":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5c3-e204-754f-95de-8513d110f285","contextId":"trip","taskId":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T14:46:25.029Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","role":"ROLE_USER","parts":[{"text":"Book a room."}]},{"messageId":"01a2f5c3-e204-754f-95de-8513d110f285","contextId":"trip","taskId":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}},"unannounced":{"id":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T14:46:25.175Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
PRAGMA application_id = 1314213443;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE counts (
    app    TEXT NOT NULL,
    caller TEXT NOT NULL,
    state  INTEGER NOT NULL,
    tasks  INTEGER NOT NULL,
    PRIMARY KEY (app, caller, state)
) WITHOUT ROWID;
INSERT INTO "counts" VALUES('concierge','["apiKey","website"]',2,0);
INSERT INTO "counts" VALUES('concierge','["apiKey","website"]',3,2);
INSERT INTO "counts" VALUES('concierge','["apiKey","website"]',6,1);
CREATE TABLE events (task_id TEXT NOT NULL, version INTEGER NOT NULL, lines BLOB NOT NULL, UNIQUE (task_id, version));
INSERT INTO "events" VALUES('01a2f5c3-e16d-715c-b179-b4327be7b6b8',1,CAST('{"task":{"id":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","contextId":"weather","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T14:46:24.877Z"},"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}]}}
{"statusUpdate":{"taskId":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","contextId":"weather","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T14:46:24.877Z"}}}
' AS BLOB));
INSERT INTO "events" VALUES('01a2f5c3-e16d-715c-b179-b4327be7b6b8',4,CAST('{"artifactUpdate":{"taskId":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}
{"artifactUpdate":{"taskId":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}
{"statusUpdate":{"taskId":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T14:46:24.939Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
INSERT INTO "events" VALUES('01a2f5c3-e1ec-711e-a138-1bdf9526fbed',1,CAST('{"task":{"id":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","contextId":"trip","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T14:46:25.004Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","role":"ROLE_USER","parts":[{"text":"Book a room."}]}]}}
{"statusUpdate":{"taskId":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","contextId":"trip","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T14:46:25.004Z"}}}
' AS BLOB));
INSERT INTO "events" VALUES('01a2f5c3-e1ec-711e-a138-1bdf9526fbed',3,CAST('{"statusUpdate":{"taskId":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5c3-e204-754f-95de-8513d110f285","contextId":"trip","taskId":"01a2f5c3-e1ec-711e-a138-1bdf9526fbed","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T14:46:25.029Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
INSERT INTO "events" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb',1,CAST('{"task":{"id":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","contextId":"news","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T14:46:25.085Z"},"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}]}}
{"statusUpdate":{"taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","contextId":"news","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T14:46:25.085Z"}}}
' AS BLOB));
INSERT INTO "events" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb',4,CAST('{"artifactUpdate":{"taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}
{"artifactUpdate":{"taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}
{"statusUpdate":{"taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T14:46:25.175Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
CREATE TABLE history (
    app         TEXT NOT NULL,
    caller      TEXT NOT NULL,
    context_id  TEXT NOT NULL,
    status_time INTEGER NOT NULL,
    lines       BLOB NOT NULL
);
CREATE TABLE names (
    app         TEXT NOT NULL,
    caller      TEXT NOT NULL,
    name        TEXT NOT NULL,
    task_id     TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    PRIMARY KEY (app, caller, name)
) WITHOUT ROWID;
INSERT INTO "names" VALUES('concierge','["apiKey","website"]','key Book a room.','01a2f5c3-e1ec-711e-a138-1bdf9526fbed',X'DDBAD8C71A3DBE5DEFB89931EF8CE2B937C7F0CE010E5CFBE5F346F27333E52C');
INSERT INTO "names" VALUES('concierge','["apiKey","website"]','key Is it raining?','01a2f5c3-e16d-715c-b179-b4327be7b6b8',X'D727693CCA00A66CD8B7A9CC1D3C0D1C5B78CF1AB6DC937D2B4EDBBF6566CAC6');
INSERT INTO "names" VALUES('concierge','["apiKey","website"]','key Will it snow?','01a2f5c3-e23d-7528-8e6f-e3d3249136fb',X'4E50855B5CCA2187CF197AFBDC791C1B91B46D234013128F5B8299ACA2C46018');
CREATE TABLE notes (task_id TEXT NOT NULL, version INTEGER NOT NULL, lines BLOB NOT NULL, UNIQUE (task_id, version));
INSERT INTO "notes" VALUES('01a2f5c3-e16d-715c-b179-b4327be7b6b8',1,CAST('{"accepted":{"position":0,"isAnswer":false,"opensContext":false,"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}}}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e16d-715c-b179-b4327be7b6b8',2,CAST('{"journal":{"opened":{"time":1799419584897,"session":{"id":"01a2f5c3-e181-741f-8346-7b5f2d4f7c4c","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Is it raining?"}],"variables":{"units":"imperial"}}}}
{"journal":{"at":1799419584905}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Is it raining?\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5c3-e189-7b79-b645-2062d17579c6","endpoint":"http://127.0.0.1:36537/rpc","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799419584906}}}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e16d-715c-b179-b4327be7b6b8',3,CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:36537/rpc","id":"forecast"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:36537/rpc"}}}
{"journal":{"at":1799419584918}}
{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e16d-715c-b179-b4327be7b6b8',4,CAST('{"journal":{"at":1799419584939}}
{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}
"handled"
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e1ec-711e-a138-1bdf9526fbed',1,CAST('{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e1ec-711e-a138-1bdf9526fbed',2,CAST('{"journal":{"opened":{"time":1799419585011,"session":{"id":"01a2f5c3-e1f3-7ab4-bfaa-c30c11666492","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Book a room."}]}}}
{"journal":{"at":1799419585014}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Book a room.\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5c3-e1f6-7a4d-b17b-cbe1084b436d","endpoint":"http://127.0.0.1:36537/rpc","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799419585014}}}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e1ec-711e-a138-1bdf9526fbed',3,CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:36537/rpc","id":"booking"}}}}
{"owesCleanUp":true}
{"journal":{"attached":{"call":0,"task":{"tool":"travel","endpoint":"http://127.0.0.1:36537/rpc","id":"booking","context":"booking"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:36537/rpc"}}}
{"journal":{"at":1799419585028}}
{"journal":{"waits":{"call":0,"need":{"answer":{"message":{"messageId":"01a2f5c3-e204-754f-95de-8513d110f285","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"mark":"ae0991546efaef2c"}}}}}
{"journal":{"stopped":{"call":0,"time":1799419585028}}}
{"journal":{"posed":{"calls":[0],"time":1799419585028,"after":1}}}
"handled"
{"alarm":1799505985028952}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb',1,CAST('{"hookSet":["01a2f5c3-e23d-7f02-96c6-a68f3f26ded2",{"config":{"id":"01a2f5c3-e23d-7f02-96c6-a68f3f26ded2","taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","url":"http://127.0.0.1:36537/webhook","token":"token"},"dialect":"jsonrpc-1.0","alias":null,"cursor":0,"failures":0}]}
{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb',2,CAST('{"journal":{"opened":{"time":1799419585095,"session":{"id":"01a2f5c3-e247-71a3-bd75-fd05fa5e9a32","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Will it snow?"}]}}}
{"journal":{"at":1799419585097}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Will it snow?\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5c3-e249-7e90-a772-818ad578dc22","endpoint":"http://127.0.0.1:36537/rpc","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799419585098}}}
{"posted":{"time":"2027-01-08T14:46:25.159Z","origin":"http://127.0.0.1:36537","event":1,"attempt":1,"problem":"it answered 503 Service Unavailable","isRetried":true}}
{"hookFailed":"01a2f5c3-e23d-7f02-96c6-a68f3f26ded2"}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb',3,CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:36537/rpc","id":"forecast"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:36537/rpc"}}}
{"journal":{"at":1799419585164}}
{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb',4,CAST('{"journal":{"at":1799419585175}}
{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}
"handled"
' AS BLOB));
INSERT INTO "notes" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb',5,CAST('{"posted":{"time":"2027-01-08T14:46:26.162Z","origin":"http://127.0.0.1:36537","event":1,"attempt":2,"problem":"it answered 503 Service Unavailable","isRetried":true}}
{"hookFailed":"01a2f5c3-e23d-7f02-96c6-a68f3f26ded2"}
' AS BLOB));
CREATE TABLE store (id TEXT NOT NULL, epoch INTEGER NOT NULL);
INSERT INTO "store" VALUES('86a789c1d90d65a4bd86c482e2edd57d',1);
CREATE TABLE tasks (
    id          TEXT NOT NULL UNIQUE,
    app         TEXT NOT NULL,
    caller      TEXT NOT NULL,
    context_id  TEXT NOT NULL,
    state       INTEGER NOT NULL,
    status_time INTEGER NOT NULL,
    version     INTEGER NOT NULL,
    last_event  INTEGER NOT NULL,
    lease       INTEGER,          -- the epoch of the server that owes work on the task
    wake_at     INTEGER,
    position    INTEGER PRIMARY KEY,
    folded      BLOB              -- the finished task as A2A 1.0 JSON; last, so that no other column is behind it
);
INSERT INTO "tasks" VALUES('01a2f5c3-e16d-715c-b179-b4327be7b6b8','concierge','["apiKey","website"]','weather',3,1799419584939374,4,5,NULL,NULL,1,CAST('{"id":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T14:46:24.939Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5c3-e16d-715c-b179-b4327be7b6b8","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}}' AS BLOB));
INSERT INTO "tasks" VALUES('01a2f5c3-e1ec-711e-a138-1bdf9526fbed','concierge','["apiKey","website"]','trip',6,1799419585029077,3,3,NULL,1799505985028952,2,NULL);
INSERT INTO "tasks" VALUES('01a2f5c3-e23d-7528-8e6f-e3d3249136fb','concierge','["apiKey","website"]','news',3,1799419585175918,5,5,1,NULL,3,CAST('{"id":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T14:46:25.175Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5c3-e23d-7528-8e6f-e3d3249136fb","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}' AS BLOB));
CREATE TABLE usage (
    day   INTEGER NOT NULL,       -- since the epoch, in UTC
    app   TEXT NOT NULL,
    name  TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (day, app, name)
) WITHOUT ROWID;
INSERT INTO "usage" VALUES(20826,'concierge','billableSessions',6);
INSERT INTO "usage" VALUES(20826,'concierge','delegations',3);
INSERT INTO "usage" VALUES(20826,'concierge','inputTokens',0);
INSERT INTO "usage" VALUES(20826,'concierge','outputTokens',0);
INSERT INTO "usage" VALUES(20826,'concierge','sessions',3);
INSERT INTO "usage" VALUES(20826,'concierge','turns',3);
CREATE INDEX tasks_by_time ON tasks (app, caller, status_time, state);
CREATE INDEX tasks_by_context ON tasks (app, caller, context_id, status_time, state);
CREATE INDEX tasks_unfinished ON tasks (app, caller, context_id) WHERE folded IS NULL;
CREATE INDEX tasks_leased ON tasks (app, lease) WHERE lease IS NOT NULL;
CREATE INDEX tasks_by_alarm ON tasks (app, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX history_by_context ON history (app, caller, context_id, status_time);
CREATE INDEX names_by_task ON names (task_id);
COMMIT;
