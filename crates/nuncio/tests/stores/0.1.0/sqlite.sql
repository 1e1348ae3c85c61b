-- {"time":1799420932245173,"peers":"http://127.0.0.1:34707","request":{"message":{"messageId":"Is it raining?","contextId":"weather","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]},"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}},"finished":{"id":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:08:51.027Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}},"waiting":{"id":"01a2f5d8-6c07-73c0-a455-c61a4955641c","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5d8-6c19-7f8f-af24-b2a4a1dc8cb7","contextId":"trip","taskId":"01a2f5d8-6c07-73c0-a455-c61a4955641c","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T15:08:51.097Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5d8-6c07-73c0-a455-c61a4955641c","role":"ROLE_USER","parts":[{"text":"Book a room."}]},{"messageId":"01a2f5d8-6c19-7f8f-af24-b2a4a1dc8cb7","contextId":"trip","taskId":"01a2f5d8-6c07-73c0-a455-c61a4955641c","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}},"unannounced":{"id":"01a2f5d8-6c50-7414-91a0-d0771537eb83","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:08:51.181Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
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
INSERT INTO tasks VALUES ('01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', 'concierge', '["apiKey","website"]', 'weather', 3, 1799420931027803, 4, 5, NULL, NULL, 1, CAST('{"id":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:08:51.027Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}}' AS BLOB));
INSERT INTO tasks VALUES ('01a2f5d8-6c07-73c0-a455-c61a4955641c', 'concierge', '["apiKey","website"]', 'trip', 6, 1799420931097913, 3, 3, NULL, 1799507331097765, 2, NULL);
INSERT INTO tasks VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 'concierge', '["apiKey","website"]', 'news', 3, 1799420931181671, 6, 5, 1, NULL, 3, CAST('{"id":"01a2f5d8-6c50-7414-91a0-d0771537eb83","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:08:51.181Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}' AS BLOB));
CREATE INDEX tasks_by_time ON tasks (app, caller, status_time, state);
CREATE INDEX tasks_by_context ON tasks (app, caller, context_id, status_time, state);
CREATE INDEX tasks_unfinished ON tasks (app, caller, context_id) WHERE folded IS NULL;
CREATE INDEX tasks_leased ON tasks (app, lease) WHERE lease IS NOT NULL;
CREATE INDEX tasks_by_alarm ON tasks (app, wake_at) WHERE wake_at IS NOT NULL;
CREATE TABLE events (task_id TEXT NOT NULL, version INTEGER NOT NULL, lines BLOB NOT NULL, UNIQUE (task_id, version));
INSERT INTO events VALUES ('01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', 1, CAST('{"task":{"id":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","contextId":"weather","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:08:50.985Z"},"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}]}}
{"statusUpdate":{"taskId":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","contextId":"weather","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:08:50.985Z"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', 4, CAST('{"artifactUpdate":{"taskId":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}
{"artifactUpdate":{"taskId":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}
{"statusUpdate":{"taskId":"01a2f5d8-6ba9-78c6-a853-d194dd77f7b5","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:08:51.027Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5d8-6c07-73c0-a455-c61a4955641c', 1, CAST('{"task":{"id":"01a2f5d8-6c07-73c0-a455-c61a4955641c","contextId":"trip","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:08:51.079Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5d8-6c07-73c0-a455-c61a4955641c","role":"ROLE_USER","parts":[{"text":"Book a room."}]}]}}
{"statusUpdate":{"taskId":"01a2f5d8-6c07-73c0-a455-c61a4955641c","contextId":"trip","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:08:51.079Z"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5d8-6c07-73c0-a455-c61a4955641c', 3, CAST('{"statusUpdate":{"taskId":"01a2f5d8-6c07-73c0-a455-c61a4955641c","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5d8-6c19-7f8f-af24-b2a4a1dc8cb7","contextId":"trip","taskId":"01a2f5d8-6c07-73c0-a455-c61a4955641c","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T15:08:51.097Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 1, CAST('{"task":{"id":"01a2f5d8-6c50-7414-91a0-d0771537eb83","contextId":"news","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:08:51.152Z"},"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}]}}
{"statusUpdate":{"taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","contextId":"news","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:08:51.152Z"}}}
' AS BLOB));
INSERT INTO events VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 4, CAST('{"artifactUpdate":{"taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}
{"artifactUpdate":{"taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}
{"statusUpdate":{"taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:08:51.181Z"},"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
' AS BLOB));
CREATE TABLE notes (task_id TEXT NOT NULL, version INTEGER NOT NULL, lines BLOB NOT NULL, UNIQUE (task_id, version));
INSERT INTO notes VALUES ('01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', 1, CAST('{"accepted":{"position":0,"isAnswer":false,"opensContext":false,"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', 2, CAST('{"journal":{"opened":{"time":1799420930995,"session":{"id":"01a2f5d8-6bb3-7f8f-928e-14fb86e0bed2","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Is it raining?"}],"variables":{"units":"imperial"}}}}
{"journal":{"at":1799420931006}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Is it raining?\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5d8-6bbe-7209-ba87-2f031e228439","endpoint":"http://127.0.0.1:34707/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799420931006}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', 3, CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:34707/rpc","id":"forecast"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:34707/rpc"}}}
{"journal":{"at":1799420931019}}
{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', 4, CAST('{"journal":{"at":1799420931027}}
{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}
"handled"
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c07-73c0-a455-c61a4955641c', 1, CAST('{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c07-73c0-a455-c61a4955641c', 2, CAST('{"journal":{"opened":{"time":1799420931083,"session":{"id":"01a2f5d8-6c0a-758d-b803-9a9a64c6d1d1","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Book a room."}]}}}
{"journal":{"at":1799420931086}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Book a room.\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5d8-6c12-7559-b036-4ba702b874a7","endpoint":"http://127.0.0.1:34707/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799420931091}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c07-73c0-a455-c61a4955641c', 3, CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:34707/rpc","id":"booking"}}}}
{"owesCleanUp":true}
{"journal":{"attached":{"call":0,"task":{"tool":"travel","endpoint":"http://127.0.0.1:34707/rpc","dialect":"jsonrpc-1.0","id":"booking","context":"booking"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:34707/rpc"}}}
{"journal":{"at":1799420931097}}
{"journal":{"waits":{"call":0,"need":{"answer":{"message":{"messageId":"01a2f5d8-6c19-7f8f-af24-b2a4a1dc8cb7","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"mark":"ae0991546efaef2c"}}}}}
{"journal":{"stopped":{"call":0,"time":1799420931097}}}
{"journal":{"posed":{"calls":[0],"time":1799420931097,"after":1}}}
"handled"
{"alarm":1799507331097765}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 1, CAST('{"hookSet":["01a2f5d8-6c50-7bb9-85d5-3ab2b2d445da",{"config":{"id":"01a2f5d8-6c50-7bb9-85d5-3ab2b2d445da","taskId":"01a2f5d8-6c50-7414-91a0-d0771537eb83","url":"http://127.0.0.1:34707/webhook","token":"token"},"dialect":"jsonrpc-1.0","alias":null,"cursor":0,"failures":0}]}
{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 2, CAST('{"journal":{"opened":{"time":1799420931154,"session":{"id":"01a2f5d8-6c52-7c7d-895c-a261751b3ef5","turn":1}}}}
{"journal":{"heard":{"position":0,"content":[{"text":"Will it snow?"}]}}}
{"journal":{"at":1799420931158}}
{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\"task\":\"Will it snow?\"}"}]},"usage":{"input":0,"output":0}}}}
{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5d8-6c56-7a70-921b-f56887c6e3d8","endpoint":"http://127.0.0.1:34707/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}
{"journal":{"started":{"call":0,"time":1799420931158}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 3, CAST('{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:34707/rpc","id":"forecast"}}}}
{"journal":{"paired":{"endpoint":"http://127.0.0.1:34707/rpc"}}}
{"journal":{"at":1799420931171}}
{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 4, CAST('{"journal":{"at":1799420931181}}
{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}
"handled"
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 5, CAST('{"posted":{"time":"2027-01-08T15:08:51.215Z","origin":"http://127.0.0.1:34707","event":1,"attempt":1,"problem":"it answered 503 Service Unavailable","isRetried":true}}
{"hookFailed":"01a2f5d8-6c50-7bb9-85d5-3ab2b2d445da"}
' AS BLOB));
INSERT INTO notes VALUES ('01a2f5d8-6c50-7414-91a0-d0771537eb83', 6, CAST('{"posted":{"time":"2027-01-08T15:08:52.221Z","origin":"http://127.0.0.1:34707","event":1,"attempt":2,"problem":"it answered 503 Service Unavailable","isRetried":true}}
{"hookFailed":"01a2f5d8-6c50-7bb9-85d5-3ab2b2d445da"}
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
INSERT INTO names VALUES ('concierge', '["apiKey","website"]', 'key Book a room.', '01a2f5d8-6c07-73c0-a455-c61a4955641c', X'DDBAD8C71A3DBE5DEFB89931EF8CE2B937C7F0CE010E5CFBE5F346F27333E52C');
INSERT INTO names VALUES ('concierge', '["apiKey","website"]', 'key Is it raining?', '01a2f5d8-6ba9-78c6-a853-d194dd77f7b5', X'D727693CCA00A66CD8B7A9CC1D3C0D1C5B78CF1AB6DC937D2B4EDBBF6566CAC6');
INSERT INTO names VALUES ('concierge', '["apiKey","website"]', 'key Will it snow?', '01a2f5d8-6c50-7414-91a0-d0771537eb83', X'DAECF90E6F3230B844B100ECC718F5261AFB01A8918B1599DC3C4D0F414A318D');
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
INSERT INTO store VALUES ('28f0b5e966462206db7e636de784210b', 1);
COMMIT;
