-- {"time":1799421864374235,"peers":"http://127.0.0.1:40175","request":{"message":{"messageId":"Is it raining?","contextId":"weather","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]},"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}},"finished":{"id":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:23.229Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}},"waiting":{"id":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5e6-a567-77c4-99a0-009714187a85","contextId":"trip","taskId":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T15:24:23.271Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","role":"ROLE_USER","parts":[{"text":"Book a room."}]},{"messageId":"01a2f5e6-a567-77c4-99a0-009714187a85","contextId":"trip","taskId":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}},"unannounced":{"id":"01a2f5e6-a589-7723-a8e7-3a05966a8389","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:23.317Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
BEGIN;
PRAGMA application_id = 1314213443;
PRAGMA user_version = 1;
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
INSERT INTO tasks VALUES ('01a2f5e6-a525-795d-a88f-3eeacb1bf14f', 'concierge', '["apiKey","website"]', 'weather', 3, 1799421863229667, 4, 5, NULL, NULL, 1, CAST('{"id":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:23.229Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}}' AS BLOB));
INSERT INTO tasks VALUES ('01a2f5e6-a55d-7821-b50f-75d7f0e86f50', 'concierge', '["apiKey","website"]', 'trip', 6, 1799421863271673, 3, 3, NULL, 1799508263271564, 2, NULL);
INSERT INTO tasks VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 'concierge', '["apiKey","website"]', 'news', 3, 1799421863317063, 6, 5, 1, NULL, 3, CAST('{"id":"01a2f5e6-a589-7723-a8e7-3a05966a8389","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:23.317Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}' AS BLOB));
CREATE INDEX tasks_by_time ON tasks (app, caller, status_time, state);
CREATE INDEX tasks_by_context ON tasks (app, caller, context_id, status_time, state);
CREATE INDEX tasks_unfinished ON tasks (app, caller, context_id) WHERE folded IS NULL;
CREATE INDEX tasks_leased ON tasks (app, lease) WHERE lease IS NOT NULL;
CREATE INDEX tasks_by_alarm ON tasks (app, wake_at) WHERE wake_at IS NOT NULL;
CREATE TABLE events (task_id TEXT NOT NULL, version INTEGER NOT NULL, lines BLOB NOT NULL, UNIQUE (task_id, version));
INSERT INTO events VALUES ('01a2f5e6-a525-795d-a88f-3eeacb1bf14f', 1, CAST('{"task":{"id":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","contextId":"weather","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:24:23.205Z"},"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}]}}
{"statusUpdate":{"taskId":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","contextId":"weather","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:24:23.206Z"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5e6-a525-795d-a88f-3eeacb1bf14f', 4, CAST('{"artifactUpdate":{"taskId":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}
{"artifactUpdate":{"taskId":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}
{"statusUpdate":{"taskId":"01a2f5e6-a525-795d-a88f-3eeacb1bf14f","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:23.229Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5e6-a55d-7821-b50f-75d7f0e86f50', 1, CAST('{"task":{"id":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","contextId":"trip","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:24:23.261Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","role":"ROLE_USER","parts":[{"text":"Book a room."}]}]}}
{"statusUpdate":{"taskId":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","contextId":"trip","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:24:23.261Z"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5e6-a55d-7821-b50f-75d7f0e86f50', 3, CAST('{"statusUpdate":{"taskId":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5e6-a567-77c4-99a0-009714187a85","contextId":"trip","taskId":"01a2f5e6-a55d-7821-b50f-75d7f0e86f50","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T15:24:23.271Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 1, CAST('{"task":{"id":"01a2f5e6-a589-7723-a8e7-3a05966a8389","contextId":"news","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:24:23.305Z"},"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}]}}
{"statusUpdate":{"taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","contextId":"news","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:24:23.305Z"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 4, CAST('{"artifactUpdate":{"taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}
{"artifactUpdate":{"taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}
{"statusUpdate":{"taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:23.317Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
CREATE TABLE notes (task_id TEXT NOT NULL, version INTEGER NOT NULL, lines BLOB NOT NULL, UNIQUE (task_id, version));
INSERT INTO notes VALUES ('01a2f5e6-a525-795d-a88f-3eeacb1bf14f', 1, CAST('{"accepted":{"position":0,"isAnswer":false,"opensContext":false,"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a525-795d-a88f-3eeacb1bf14f', 2, CAST('{"journal":{"opened":{"time":1799421863210,"session":{"id":"01a2f5e6-a52a-7b2c-8d35-e274b85a9f77","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Is it raining?"}],"variables":{"units":"imperial"}}}}
{"journal":{"at":1799421863218}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Is it raining?\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5e6-a532-77db-ae5e-e3847935c5fb","endpoint":"http://127.0.0.1:40175/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799421863218}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a525-795d-a88f-3eeacb1bf14f', 3, CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:40175/rpc","id":"forecast"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:40175/rpc"}}}
{"journal":{"at":1799421863224}}
{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a525-795d-a88f-3eeacb1bf14f', 4, CAST('{"journal":{"at":1799421863229}}
{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}
"handled"
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a55d-7821-b50f-75d7f0e86f50', 1, CAST('{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a55d-7821-b50f-75d7f0e86f50', 2, CAST('{"journal":{"opened":{"time":1799421863264,"session":{"id":"01a2f5e6-a560-78c0-9776-acc4b3d68426","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Book a room."}]}}}
{"journal":{"at":1799421863267}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Book a room.\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5e6-a563-7bd0-b792-a09ebe516429","endpoint":"http://127.0.0.1:40175/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799421863267}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a55d-7821-b50f-75d7f0e86f50', 3, CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:40175/rpc","id":"booking"}}}}
{"owesCleanUp":true}
{"journal":{"attached":{"call":0,"task":{"tool":"travel","endpoint":"http://127.0.0.1:40175/rpc","dialect":"jsonrpc-1.0","id":"booking","context":"booking"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:40175/rpc"}}}
{"journal":{"at":1799421863271}}
{"journal":{"waits":{"call":0,"need":{"answer":{"message":{"messageId":"01a2f5e6-a567-77c4-99a0-009714187a85","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"mark":"ae0991546efaef2c"}}}}}
{"journal":{"stopped":{"call":0,"time":1799421863271}}}
{"journal":{"posed":{"calls":[0],"time":1799421863271,"after":1}}}
"handled"
{"alarm":1799508263271564}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 1, CAST('{"hookSet":["01a2f5e6-a589-7f1f-b1e3-349ec7ba7c28",{"config":{"id":"01a2f5e6-a589-7f1f-b1e3-349ec7ba7c28","taskId":"01a2f5e6-a589-7723-a8e7-3a05966a8389","url":"http://127.0.0.1:40175/webhook","token":"token"},"dialect":"jsonrpc-1.0","alias":null,"cursor":0,"failures":0}]}
{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 2, CAST('{"journal":{"opened":{"time":1799421863308,"session":{"id":"01a2f5e6-a58c-7992-b7fa-a4210f847369","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Will it snow?"}]}}}
{"journal":{"at":1799421863310}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Will it snow?\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5e6-a58e-78d1-8daf-5f17b6c448ee","endpoint":"http://127.0.0.1:40175/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799421863311}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 3, CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:40175/rpc","id":"forecast"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:40175/rpc"}}}
{"journal":{"at":1799421863314}}
{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 4, CAST('{"journal":{"at":1799421863316}}
{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}
"handled"
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 5, CAST('{"posted":{"time":"2027-01-08T15:24:23.342Z","origin":"http://127.0.0.1:40175","event":1,"attempt":1,"problem":"it answered 503 Service Unavailable","isRetried":true}}
{"hookFailed":"01a2f5e6-a589-7f1f-b1e3-349ec7ba7c28"}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5e6-a589-7723-a8e7-3a05966a8389', 6, CAST('{"posted":{"time":"2027-01-08T15:24:24.346Z","origin":"http://127.0.0.1:40175","event":1,"attempt":2,"problem":"it answered 503 Service Unavailable","isRetried":true}}
{"hookFailed":"01a2f5e6-a589-7f1f-b1e3-349ec7ba7c28"}
' AS BLOB));
CREATE TABLE history (
    app         TEXT NOT NULL,
    caller      TEXT NOT NULL,
    context_id  TEXT NOT NULL,
    status_time INTEGER NOT NULL,
    lines       BLOB NOT NULL
);
CREATE INDEX history_by_context ON history (app, caller, context_id, status_time);
CREATE TABLE names (
    app         TEXT NOT NULL,
    caller      TEXT NOT NULL,
    name        TEXT NOT NULL,
    task_id     TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    PRIMARY KEY (app, caller, name)
) WITHOUT ROWID;
INSERT INTO names VALUES ('concierge', '["apiKey","website"]', 'key Book a room.', '01a2f5e6-a55d-7821-b50f-75d7f0e86f50', X'DDBAD8C71A3DBE5DEFB89931EF8CE2B937C7F0CE010E5CFBE5F346F27333E52C');
INSERT INTO names VALUES ('concierge', '["apiKey","website"]', 'key Is it raining?', '01a2f5e6-a525-795d-a88f-3eeacb1bf14f', X'D727693CCA00A66CD8B7A9CC1D3C0D1C5B78CF1AB6DC937D2B4EDBBF6566CAC6');
INSERT INTO names VALUES ('concierge', '["apiKey","website"]', 'key Will it snow?', '01a2f5e6-a589-7723-a8e7-3a05966a8389', X'F2E929E5EF99DCAAE9964E7C6CC646C5AAD3B2B35CE29286477F385CB26E8A3D');
CREATE INDEX names_by_task ON names (task_id);
CREATE TABLE counts (
    app    TEXT NOT NULL,
    caller TEXT NOT NULL,
    state  INTEGER NOT NULL,
    tasks  INTEGER NOT NULL,
    PRIMARY KEY (app, caller, state)
) WITHOUT ROWID;
INSERT INTO counts VALUES ('concierge', '["apiKey","website"]', 2, 0);
INSERT INTO counts VALUES ('concierge', '["apiKey","website"]', 3, 2);
INSERT INTO counts VALUES ('concierge', '["apiKey","website"]', 6, 1);
CREATE TABLE usage (
    day   INTEGER NOT NULL,       -- since the epoch, in UTC
    app   TEXT NOT NULL,
    name  TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (day, app, name)
) WITHOUT ROWID;
INSERT INTO usage VALUES (20826, 'concierge', 'billableSessions', 6);
INSERT INTO usage VALUES (20826, 'concierge', 'delegations', 3);
INSERT INTO usage VALUES (20826, 'concierge', 'inputTokens', 0);
INSERT INTO usage VALUES (20826, 'concierge', 'outputTokens', 0);
INSERT INTO usage VALUES (20826, 'concierge', 'sessions', 3);
INSERT INTO usage VALUES (20826, 'concierge', 'turns', 3);
CREATE TABLE store (id TEXT NOT NULL, epoch INTEGER NOT NULL);
INSERT INTO store VALUES ('9d6cc68e6a120904b7b2ee645dcd909a', 1);
COMMIT;
