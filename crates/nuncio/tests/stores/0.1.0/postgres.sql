-- {"time":1799421867029749,"peers":"http://127.0.0.1:42767","request":{"message":{"messageId":"Is it raining?","contextId":"weather","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]},"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}},"finished":{"id":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:25.908Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"imperial\"},\"sessionMetadata\":{\"closed\":false}}"}},"waiting":{"id":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5e6-afd2-7277-9fca-fe651efbc535","contextId":"trip","taskId":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T15:24:25.943Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","role":"ROLE_USER","parts":[{"text":"Book a room."}]},{"messageId":"01a2f5e6-afd2-7277-9fca-fe651efbc535","contextId":"trip","taskId":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}},"unannounced":{"id":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:25.994Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\"variables\":{\"units\":\"metric\"},\"sessionMetadata\":{\"closed\":false}}"}}}
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.nuncio_claim(me bigint, of_app text, due bigint, with_own boolean) RETURNS TABLE(task_scope bytea, task_id bytea)
    LANGUAGE plpgsql
    AS $$
DECLARE
    claimed bytea[];
BEGIN
    PERFORM FROM nuncio_replicas WHERE id = me FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    WITH seen AS MATERIALIZED (
        SELECT id, version FROM nuncio_tasks
        WHERE app = of_app AND lease IS NOT NULL AND lease NOT IN (SELECT id FROM nuncio_replicas)
        UNION ALL
        SELECT id, version FROM nuncio_tasks WHERE app = of_app AND wake_at <= due AND lease IS NULL
    )
    SELECT array_agg(unchanged.id) INTO claimed FROM seen, LATERAL (
        SELECT id FROM nuncio_tasks WHERE id = seen.id AND version = seen.version FOR UPDATE SKIP LOCKED
    ) unchanged;
    UPDATE nuncio_tasks SET lease = me, version = version + 1 WHERE id = ANY (claimed);
    PERFORM nuncio_tell(me, encode(id, 'escape')) FROM unnest(claimed) id;
    IF with_own THEN
        claimed := ARRAY(SELECT id FROM nuncio_tasks WHERE app = of_app AND lease = me);
    END IF;
    RETURN QUERY SELECT scope, id FROM nuncio_tasks WHERE id = ANY (claimed) ORDER BY position;
END $$;
CREATE FUNCTION public.nuncio_commit(me bigint, group_number bigint, ids bytea[], apps text[], scopes bytea[], sessions bytea[], states smallint[], previous_states smallint[], status_times bigint[], versions bigint[], last_events bigint[], leases boolean[], alarms bigint[], folds bytea[], event_lines bytea[], note_lines bytea[], name_writes integer[], name_keys bytea[], name_fingerprints bytea[], name_replaces bytea[], usage_writes integer[], usage_days bigint[], usage_names text[], usage_counts bigint[]) RETURNS boolean[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    w record;
    receipt record;
    outcome boolean[] := '{}';
    has_names boolean;
BEGIN
    -- The lock keeps this replica from being given up before the group is in.
    PERFORM FROM nuncio_replicas WHERE id = me FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN array_fill(false, ARRAY[cardinality(ids)]);
    END IF;
    SELECT number, taken INTO receipt FROM nuncio_receipts WHERE replica = me FOR UPDATE;
    IF receipt.number >= group_number THEN
        -- The receipt is written again, so that it is flushed to the standbys before anything is acknowledged.
        UPDATE nuncio_receipts SET number = number WHERE replica = me;
        RETURN receipt.taken;
    END IF;
    -- Whatever another replica may want too is locked in one order.
    IF cardinality(name_keys) > 0 THEN
        PERFORM nuncio_lock(name_keys || ARRAY(SELECT sessions[i] FROM unnest(name_writes) i));
    END IF;
    IF 1 < ANY (versions) THEN
        PERFORM FROM nuncio_tasks WHERE id = ANY (ids) AND lease IS NULL ORDER BY id FOR UPDATE;
    END IF;
    FOR w IN
        SELECT * FROM unnest(ids, apps, scopes, sessions, states, status_times, versions, last_events, leases, alarms, folds)
        WITH ORDINALITY AS given (id, app, scope, session, state, status_time, version, last_event, leased, wake_at, folded, n)
    LOOP
        has_names := w.n = ANY (name_writes);
        IF has_names THEN
            PERFORM FROM unnest(name_writes, name_keys, name_replaces) AS given (n, key, replaces)
            WHERE given.n = w.n
                AND (SELECT task_id IS DISTINCT FROM given.replaces FROM nuncio_names WHERE key = given.key);
            IF FOUND THEN
                outcome := outcome || false;
                CONTINUE;
            END IF;
        END IF;
        IF w.version = 1 THEN
            INSERT INTO nuncio_tasks (id, app, scope, session, state, status_time, version, last_event, lease, wake_at, folded)
            VALUES (w.id, w.app, w.scope, w.session, w.state, w.status_time, 1, w.last_event,
                CASE WHEN w.leased THEN me END, w.wake_at, w.folded)
            ON CONFLICT DO NOTHING;
        ELSE
            UPDATE nuncio_tasks
            SET state = w.state, status_time = w.status_time, version = w.version, last_event = w.last_event,
                lease = CASE WHEN w.leased THEN me END, wake_at = w.wake_at, folded = coalesce(w.folded, folded)
            WHERE id = w.id AND version = w.version - 1 AND coalesce(lease, me) = me
                AND session IS NOT DISTINCT FROM w.session;
        END IF;
        outcome := outcome || FOUND;
        IF FOUND AND has_names THEN
            INSERT INTO nuncio_names
            SELECT DISTINCT ON (key) key, w.id, fingerprint
            FROM unnest(name_writes, name_keys, name_fingerprints) AS given (n, key, fingerprint) WHERE given.n = w.n
            ON CONFLICT (key) DO UPDATE SET task_id = excluded.task_id, fingerprint = excluded.fingerprint;
        END IF;
    END LOOP;
    WITH taken AS (
        SELECT * FROM unnest(outcome, ids, scopes, states, previous_states, versions, event_lines, note_lines)
        AS given (is_taken, id, scope, state, previous_state, version, events, notes) WHERE is_taken
    ), events AS (
        INSERT INTO nuncio_events SELECT id, version, events FROM taken WHERE events <> ''
    ), notes AS (
        INSERT INTO nuncio_notes SELECT id, version, notes FROM taken WHERE notes <> ''
    )
    INSERT INTO nuncio_counts AS counts
    SELECT scope, moved.state, me & 63, sum(change)
    FROM taken, LATERAL (VALUES (state, 1), (previous_state, -1)) AS moved (state, change)
    WHERE moved.state IS NOT NULL GROUP BY 1, 2 HAVING sum(change) <> 0 ORDER BY 1, 2
    ON CONFLICT (scope, state, slot) DO UPDATE SET tasks = counts.tasks + excluded.tasks;
    IF cardinality(usage_writes) > 0 THEN
        INSERT INTO nuncio_usage AS usage
        SELECT day, apps[n], name, me & 63, sum(count)
        FROM unnest(usage_writes, usage_days, usage_names, usage_counts) AS given (n, day, name, count)
        WHERE outcome[n] GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
        ON CONFLICT (day, app, name, slot) DO UPDATE SET count = usage.count + excluded.count;
    END IF;
    -- No other replica can be following a task before its first write.
    IF 1 < ANY (versions) THEN
        PERFORM nuncio_tell(me, string_agg(encode(id, 'escape'), ' '))
        FROM unnest(outcome, ids, versions) WITH ORDINALITY AS given (is_taken, id, version, n)
        WHERE is_taken AND version > 1 GROUP BY n / 100;
    END IF;
    UPDATE nuncio_receipts SET number = group_number, taken = outcome WHERE replica = me;
    RETURN outcome;
END $$;
CREATE FUNCTION public.nuncio_delete(me bigint, of_app bytea, of_session bytea, spares_leased boolean) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    ids bytea[];
BEGIN
    PERFORM pg_advisory_xact_lock(1314213444, hashtext(encode(of_app, 'hex')));
    PERFORM nuncio_lock(ARRAY[of_session]);
    ids := ARRAY(SELECT id FROM nuncio_tasks WHERE session = of_session ORDER BY id FOR UPDATE);
    PERFORM FROM nuncio_tasks WHERE id = ANY (ids) AND (folded IS NULL OR spares_leased AND lease IS NOT NULL);
    IF FOUND THEN
        RETURN NULL;
    END IF;
    PERFORM nuncio_tell(me, encode(id, 'escape')) FROM unnest(ids) id;
    PERFORM nuncio_remove(ids, NULL);
    RETURN cardinality(ids);
END $$;
CREATE FUNCTION public.nuncio_expire(of_app bytea, before bigint, batch bigint, journal_mark bytea) RETURNS TABLE(task_scope bytea, task_id bytea, is_finished boolean)
    LANGUAGE plpgsql
    AS $$
DECLARE
    finished bytea[] := '{}';
BEGIN
    IF NOT pg_try_advisory_xact_lock(1314213444, hashtext(encode(of_app, 'hex'))) THEN
        RETURN;
    END IF;
    FOR task_scope, task_id, is_finished IN
        SELECT old.* FROM (
            SELECT DISTINCT scope FROM nuncio_counts WHERE scope >= of_app || '\xff'::bytea AND scope < of_app || '\xffff'::bytea
        ) scopes, LATERAL (
            SELECT scope, id, folded IS NOT NULL FROM nuncio_tasks
            WHERE scope = scopes.scope AND status_time < before AND lease IS NULL AND wake_at IS NULL
            ORDER BY status_time LIMIT batch FOR UPDATE SKIP LOCKED
        ) old LIMIT batch
    LOOP
        IF is_finished THEN
            finished := finished || task_id;
        END IF;
        RETURN NEXT;
    END LOOP;
    PERFORM nuncio_remove(finished, journal_mark);
END $$;
CREATE FUNCTION public.nuncio_lock(keys bytea[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1314213443, bucket)
    FROM (SELECT DISTINCT hashtext(encode(key, 'hex')) & 4095 AS bucket FROM unnest(keys) key ORDER BY 1) buckets;
END $$;
CREATE FUNCTION public.nuncio_remove(ids bytea[], journal_mark bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    sessions bytea[] := ARRAY(SELECT DISTINCT session FROM nuncio_tasks WHERE id = ANY (ids));
BEGIN
    INSERT INTO nuncio_history
    SELECT session, status_time, lines
    FROM nuncio_tasks, LATERAL (SELECT string_agg(lines, '' ORDER BY version) AS lines FROM nuncio_notes WHERE task_id = id) notes
    WHERE id = ANY (ids) AND position(journal_mark IN lines) > 0;
    DELETE FROM nuncio_events WHERE task_id = ANY (ids);
    DELETE FROM nuncio_notes WHERE task_id = ANY (ids);
    DELETE FROM nuncio_names WHERE key = ANY (ARRAY(SELECT key FROM nuncio_names WHERE task_id = ANY (ids) FOR UPDATE SKIP LOCKED));
    -- The slots are summed into one that no commit uses, so that a caller with no tasks leaves no row.
    WITH removed AS (
        DELETE FROM nuncio_tasks WHERE id = ANY (ids) RETURNING scope, state, -1 AS tasks
    ), slots AS (
        DELETE FROM nuncio_counts WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM nuncio_counts WHERE scope = ANY (ARRAY(SELECT scope FROM removed)) FOR UPDATE SKIP LOCKED
        )) RETURNING scope, state, tasks
    )
    INSERT INTO nuncio_counts
    SELECT scope, state, -1, sum(tasks) FROM (TABLE removed UNION ALL TABLE slots) changes GROUP BY 1, 2 HAVING sum(tasks) <> 0;
    DELETE FROM nuncio_history WHERE session = ANY (ARRAY(
        SELECT idle FROM unnest(sessions) idle WHERE (SELECT true FROM nuncio_tasks WHERE session = idle LIMIT 1) IS NULL
    ));
END $$;
CREATE FUNCTION public.nuncio_renew(me bigint, joins boolean, micros bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    term interval := micros * interval '1 microsecond';
    is_steady boolean;
BEGIN
    IF joins THEN
        INSERT INTO nuncio_replicas VALUES (me, now(), now(), now());
        INSERT INTO nuncio_receipts VALUES (me);
    END IF;
    UPDATE nuncio_replicas
    SET renewed = now(), expires = now() + term, steady = CASE WHEN renewed > now() - term / 2 THEN steady ELSE now() END
    WHERE id = me RETURNING steady < now() - term / 2 INTO is_steady;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    -- After an outage every replica has expired, and the first one back must give the others time to follow.
    IF is_steady THEN
        DELETE FROM nuncio_replicas WHERE id IN (SELECT id FROM nuncio_replicas WHERE expires < now() FOR UPDATE SKIP LOCKED);
    END IF;
    DELETE FROM nuncio_errands
    WHERE position IN (SELECT position FROM nuncio_errands WHERE posted < now() - term FOR UPDATE SKIP LOCKED);
    RETURN extract(epoch FROM clock_timestamp()) * 1000000;
END $$;
CREATE FUNCTION public.nuncio_tell(sender bigint, news text) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_notify('nuncio_' || id, sender || ' ' || news) FROM nuncio_store
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.nuncio_counts (
    scope bytea NOT NULL,
    state smallint NOT NULL,
    slot bigint NOT NULL,
    tasks bigint NOT NULL
);
CREATE TABLE public.nuncio_errands (
    "position" bigint NOT NULL,
    posted timestamp with time zone DEFAULT now() NOT NULL,
    task_id bytea NOT NULL,
    errand bytea NOT NULL
);
ALTER TABLE public.nuncio_errands ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.nuncio_errands_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.nuncio_events (
    task_id bytea NOT NULL,
    version bigint NOT NULL,
    lines bytea NOT NULL
);
CREATE TABLE public.nuncio_history (
    session bytea NOT NULL,
    status_time bigint NOT NULL,
    lines bytea NOT NULL
);
CREATE TABLE public.nuncio_names (
    key bytea NOT NULL,
    task_id bytea NOT NULL,
    fingerprint bytea NOT NULL
);
CREATE TABLE public.nuncio_notes (
    task_id bytea NOT NULL,
    version bigint NOT NULL,
    lines bytea NOT NULL
);
CREATE TABLE public.nuncio_receipts (
    replica bigint NOT NULL,
    number bigint DEFAULT 0 NOT NULL,
    taken boolean[]
);
CREATE TABLE public.nuncio_replicas (
    id bigint NOT NULL,
    renewed timestamp with time zone NOT NULL,
    expires timestamp with time zone NOT NULL,
    steady timestamp with time zone NOT NULL
);
CREATE TABLE public.nuncio_store (
    id text NOT NULL,
    format bigint NOT NULL
);
CREATE TABLE public.nuncio_tasks (
    status_time bigint NOT NULL,
    version bigint NOT NULL,
    last_event bigint NOT NULL,
    "position" bigint NOT NULL,
    lease bigint,
    wake_at bigint,
    state smallint NOT NULL,
    id bytea NOT NULL,
    app text NOT NULL,
    scope bytea NOT NULL,
    session bytea NOT NULL,
    folded bytea
)
WITH (autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE public.nuncio_tasks ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.nuncio_tasks_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.nuncio_usage (
    day bigint NOT NULL,
    app text NOT NULL,
    name text NOT NULL,
    slot bigint NOT NULL,
    count bigint NOT NULL
);
COPY public.nuncio_counts (scope, state, slot, tasks) FROM stdin;
concierge\\377["apiKey","website"]	6	29	1
concierge\\377["apiKey","website"]	2	29	0
concierge\\377["apiKey","website"]	3	29	2
\.
COPY public.nuncio_errands ("position", posted, task_id, errand) FROM stdin;
\.
COPY public.nuncio_events (task_id, version, lines) FROM stdin;
01a2f5e6-af9a-716f-a23e-f48739d0a55a	1	{"task":{"id":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","contextId":"weather","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:24:25.887Z"},"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}]}}\\012{"statusUpdate":{"taskId":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","contextId":"weather","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:24:25.887Z"}}}\\012
01a2f5e6-af9a-716f-a23e-f48739d0a55a	4	{"artifactUpdate":{"taskId":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}\\012{"artifactUpdate":{"taskId":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","contextId":"weather","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}\\012{"statusUpdate":{"taskId":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:25.908Z"},"metadata":{"gecx_a2a_agent_context":"{\\\\"variables\\\\":{\\\\"units\\\\":\\\\"imperial\\\\"},\\\\"sessionMetadata\\\\":{\\\\"closed\\\\":false}}"}}}\\012
01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	1	{"task":{"id":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","contextId":"trip","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:24:25.933Z"},"history":[{"messageId":"Book a room.","contextId":"trip","taskId":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","role":"ROLE_USER","parts":[{"text":"Book a room."}]}]}}\\012{"statusUpdate":{"taskId":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","contextId":"trip","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:24:25.934Z"}}}\\012
01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	3	{"statusUpdate":{"taskId":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","contextId":"trip","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2f5e6-afd2-7277-9fca-fe651efbc535","contextId":"trip","taskId":"01a2f5e6-afc9-7b8e-923a-b7eca96edcdb","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"timestamp":"2027-01-08T15:24:25.943Z"},"metadata":{"gecx_a2a_agent_context":"{\\\\"variables\\\\":{\\\\"units\\\\":\\\\"metric\\\\"},\\\\"sessionMetadata\\\\":{\\\\"closed\\\\":false}}"}}}\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	1	{"task":{"id":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","contextId":"news","status":{"state":"TASK_STATE_SUBMITTED","timestamp":"2027-01-08T15:24:25.975Z"},"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}]}}\\012{"statusUpdate":{"taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","contextId":"news","status":{"state":"TASK_STATE_WORKING","timestamp":"2027-01-08T15:24:25.975Z"}}}\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	4	{"artifactUpdate":{"taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}}}\\012{"artifactUpdate":{"taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","contextId":"news","artifact":{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]},"lastChunk":true}}\\012{"statusUpdate":{"taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:25.994Z"},"metadata":{"gecx_a2a_agent_context":"{\\\\"variables\\\\":{\\\\"units\\\\":\\\\"metric\\\\"},\\\\"sessionMetadata\\\\":{\\\\"closed\\\\":false}}"}}}\\012
\.
COPY public.nuncio_history (session, status_time, lines) FROM stdin;
\.
COPY public.nuncio_names (key, task_id, fingerprint) FROM stdin;
concierge\\377["apiKey","website"]\\377context weather	01a2f5e6-af9a-716f-a23e-f48739d0a55a	
concierge\\377["apiKey","website"]\\377key Is it raining?	01a2f5e6-af9a-716f-a23e-f48739d0a55a	\\327'i<\\312\\000\\246l\\330\\267\\251\\314\\035<\\015\\034[x\\317\\032\\266\\334\\223}+N\\333\\277ef\\312\\306
concierge\\377["apiKey","website"]\\377context trip	01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	
concierge\\377["apiKey","website"]\\377key Book a room.	01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	\\335\\272\\330\\307\\032=\\276]\\357\\270\\2311\\357\\214\\342\\2717\\307\\360\\316\\001\\016\\\\\\373\\345\\363F\\362s3\\345,
concierge\\377["apiKey","website"]\\377context news	01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	
concierge\\377["apiKey","website"]\\377key Will it snow?	01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	l\\360$\\276\\247jKH\\260\\026\\363\\224\\347\\277K\\335\\217\\224g\\022\\367\\371\\003X\\035!el\\017\\365\\2753
\.
COPY public.nuncio_notes (task_id, version, lines) FROM stdin;
01a2f5e6-af9a-716f-a23e-f48739d0a55a	1	{"accepted":{"position":0,"isAnswer":false,"opensContext":false,"metadata":{"gecx_a2a_agent_context":{"variables":{"units":"imperial"}}}}}\\012
01a2f5e6-af9a-716f-a23e-f48739d0a55a	2	{"journal":{"opened":{"time":1799421865893,"session":{"id":"01a2f5e6-afa0-7eb4-b611-6ad560614d77","turn":1}}}}\\012{"journal":{"heard":{"position":0,"content":[{"text":"Is it raining?"}],"variables":{"units":"imperial"}}}}\\012{"journal":{"at":1799421865898}}\\012{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\\\\"task\\\\":\\\\"Is it raining?\\\\"}"}]},"usage":{"input":0,"output":0}}}}\\012{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5e6-afa5-73c5-a607-9b1adda13e3d","endpoint":"http://127.0.0.1:42767/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}\\012{"journal":{"started":{"call":0,"time":1799421865898}}}\\012
01a2f5e6-af9a-716f-a23e-f48739d0a55a	3	{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:42767/rpc","id":"forecast"}}}}\\012{"journal":{"paired":{"endpoint":"http://127.0.0.1:42767/rpc"}}}\\012{"journal":{"at":1799421865902}}\\012{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}\\012
01a2f5e6-af9a-716f-a23e-f48739d0a55a	4	{"journal":{"at":1799421865908}}\\012{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}\\012"handled"\\012
01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	1	{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}\\012
01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	2	{"journal":{"opened":{"time":1799421865935,"session":{"id":"01a2f5e6-afca-7aa5-aa9d-8f0ac9c861a3","turn":1}}}}\\012{"journal":{"heard":{"position":0,"content":[{"text":"Book a room."}]}}}\\012{"journal":{"at":1799421865938}}\\012{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\\\\"task\\\\":\\\\"Book a room.\\\\"}"}]},"usage":{"input":0,"output":0}}}}\\012{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5e6-afcd-77cc-bf76-3024d3b4e9c6","endpoint":"http://127.0.0.1:42767/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}\\012{"journal":{"started":{"call":0,"time":1799421865938}}}\\012
01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	3	{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:42767/rpc","id":"booking"}}}}\\012{"owesCleanUp":true}\\012{"journal":{"attached":{"call":0,"task":{"tool":"travel","endpoint":"http://127.0.0.1:42767/rpc","dialect":"jsonrpc-1.0","id":"booking","context":"booking"}}}}\\012{"journal":{"paired":{"endpoint":"http://127.0.0.1:42767/rpc"}}}\\012{"journal":{"at":1799421865943}}\\012{"journal":{"waits":{"call":0,"need":{"answer":{"message":{"messageId":"01a2f5e6-afd2-7277-9fca-fe651efbc535","role":"ROLE_AGENT","parts":[{"text":"Which night?"}],"metadata":{"nuncio_tool":"travel"}},"mark":"ae0991546efaef2c"}}}}}\\012{"journal":{"stopped":{"call":0,"time":1799421865943}}}\\012{"journal":{"posed":{"calls":[0],"time":1799421865943,"after":1}}}\\012"handled"\\012{"alarm":1799508265943301}\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	1	{"hookSet":["01a2f5e6-aff2-77ab-9fc1-d73213cfe4d6",{"config":{"id":"01a2f5e6-aff2-77ab-9fc1-d73213cfe4d6","taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","url":"http://127.0.0.1:42767/webhook","token":"token"},"dialect":"jsonrpc-1.0","alias":null,"cursor":0,"failures":0}]}\\012{"accepted":{"position":0,"isAnswer":false,"opensContext":false}}\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	2	{"journal":{"opened":{"time":1799421865978,"session":{"id":"01a2f5e6-aff5-7dcb-8c84-858740f7749f","turn":1}}}}\\012{"journal":{"heard":{"position":0,"content":[{"text":"Will it snow?"}]}}}\\012{"journal":{"at":1799421865988}}\\012{"journal":{"step":{"answer":{"calls":[{"id":"call","name":"travel","args":"{\\\\"task\\\\":\\\\"Will it snow?\\\\"}"}]},"usage":{"input":0,"output":0}}}}\\012{"journal":{"sent":{"call":0,"letter":{"id":"01a2f5e6-afff-72ef-83bd-b07c2dfd958e","endpoint":"http://127.0.0.1:42767/rpc","dialect":"jsonrpc-1.0","lane":"travel"}}}}\\012{"journal":{"started":{"call":0,"time":1799421865988}}}\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	3	{"journal":{"kept":{"lane":"travel","context":{"endpoint":"http://127.0.0.1:42767/rpc","id":"forecast"}}}}\\012{"journal":{"paired":{"endpoint":"http://127.0.0.1:42767/rpc"}}}\\012{"journal":{"at":1799421865991}}\\012{"journal":{"done":{"call":0,"end":{"result":{"status":"completed","text":"17 C and foggy."},"variables":{"city":"Oslo"}}}}}\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	4	{"journal":{"at":1799421865994}}\\012{"journal":{"step":{"answer":{"text":"17 C and foggy."},"usage":{"input":0,"output":0}}}}\\012"handled"\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	5	{"posted":{"time":"2027-01-08T15:24:26.008Z","origin":"http://127.0.0.1:42767","event":1,"attempt":1,"problem":"it answered 503 Service Unavailable","isRetried":true}}\\012{"hookFailed":"01a2f5e6-aff2-77ab-9fc1-d73213cfe4d6"}\\012
01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	6	{"posted":{"time":"2027-01-08T15:24:27.011Z","origin":"http://127.0.0.1:42767","event":1,"attempt":2,"problem":"it answered 503 Service Unavailable","isRetried":true}}\\012{"hookFailed":"01a2f5e6-aff2-77ab-9fc1-d73213cfe4d6"}\\012
\.
COPY public.nuncio_receipts (replica, number, taken) FROM stdin;
\.
COPY public.nuncio_replicas (id, renewed, expires, steady) FROM stdin;
\.
COPY public.nuncio_store (id, format) FROM stdin;
a75bbec924ad44bcb36eec59416d0be0	1
\.
COPY public.nuncio_tasks (status_time, version, last_event, "position", lease, wake_at, state, id, app, scope, session, folded) FROM stdin;
1799421865908731	4	5	1	\N	\N	3	01a2f5e6-af9a-716f-a23e-f48739d0a55a	concierge	concierge\\377["apiKey","website"]	concierge\\377["apiKey","website"]\\377weather	{"id":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","contextId":"weather","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:25.908Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Is it raining?","contextId":"weather","taskId":"01a2f5e6-af9a-716f-a23e-f48739d0a55a","role":"ROLE_USER","parts":[{"text":"Is it raining?"}]}],"metadata":{"gecx_a2a_agent_context":"{\\\\"variables\\\\":{\\\\"units\\\\":\\\\"imperial\\\\"},\\\\"sessionMetadata\\\\":{\\\\"closed\\\\":false}}"}}
1799421865943407	3	3	2	\N	1799508265943301	6	01a2f5e6-afc9-7b8e-923a-b7eca96edcdb	concierge	concierge\\377["apiKey","website"]	concierge\\377["apiKey","website"]\\377trip	\N
1799421865994782	6	5	3	1264984346305845981	\N	3	01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2	concierge	concierge\\377["apiKey","website"]	concierge\\377["apiKey","website"]\\377news	{"id":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","contextId":"news","status":{"state":"TASK_STATE_COMPLETED","timestamp":"2027-01-08T15:24:25.994Z"},"artifacts":[{"artifactId":"reply","parts":[{"text":"17 C and foggy."}]}],"history":[{"messageId":"Will it snow?","contextId":"news","taskId":"01a2f5e6-aff2-7fd8-ac99-e89a2f3b8ff2","role":"ROLE_USER","parts":[{"text":"Will it snow?"}]}],"metadata":{"gecx_a2a_agent_context":"{\\\\"variables\\\\":{\\\\"units\\\\":\\\\"metric\\\\"},\\\\"sessionMetadata\\\\":{\\\\"closed\\\\":false}}"}}
\.
COPY public.nuncio_usage (day, app, name, slot, count) FROM stdin;
20826	concierge	delegations	29	3
20826	concierge	sessions	29	3
20826	concierge	turns	29	3
20826	concierge	billableSessions	29	6
20826	concierge	inputTokens	29	0
20826	concierge	outputTokens	29	0
\.
SELECT pg_catalog.setval('public.nuncio_errands_position_seq', 1, false);
SELECT pg_catalog.setval('public.nuncio_tasks_position_seq', 3, true);
ALTER TABLE ONLY public.nuncio_counts
    ADD CONSTRAINT nuncio_counts_pkey PRIMARY KEY (scope, state, slot);
ALTER TABLE ONLY public.nuncio_errands
    ADD CONSTRAINT nuncio_errands_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.nuncio_events
    ADD CONSTRAINT nuncio_events_pkey PRIMARY KEY (task_id, version);
ALTER TABLE ONLY public.nuncio_names
    ADD CONSTRAINT nuncio_names_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.nuncio_notes
    ADD CONSTRAINT nuncio_notes_pkey PRIMARY KEY (task_id, version);
ALTER TABLE ONLY public.nuncio_receipts
    ADD CONSTRAINT nuncio_receipts_pkey PRIMARY KEY (replica);
ALTER TABLE ONLY public.nuncio_replicas
    ADD CONSTRAINT nuncio_replicas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.nuncio_tasks
    ADD CONSTRAINT nuncio_tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.nuncio_usage
    ADD CONSTRAINT nuncio_usage_pkey PRIMARY KEY (day, app, name, slot);
CREATE INDEX nuncio_history_by_session ON public.nuncio_history USING btree (session, status_time);
CREATE INDEX nuncio_names_by_task ON public.nuncio_names USING btree (task_id);
CREATE INDEX nuncio_tasks_by_alarm ON public.nuncio_tasks USING btree (app, wake_at) WHERE (wake_at IS NOT NULL);
CREATE INDEX nuncio_tasks_by_session ON public.nuncio_tasks USING btree (session, status_time, id);
CREATE INDEX nuncio_tasks_by_time ON public.nuncio_tasks USING btree (scope, status_time, id);
CREATE INDEX nuncio_tasks_leased ON public.nuncio_tasks USING btree (app) WHERE (lease IS NOT NULL);
CREATE INDEX nuncio_tasks_unfinished ON public.nuncio_tasks USING btree (session, "position") WHERE (folded IS NULL);
ALTER TABLE ONLY public.nuncio_receipts
    ADD CONSTRAINT nuncio_receipts_replica_fkey FOREIGN KEY (replica) REFERENCES public.nuncio_replicas(id) ON DELETE CASCADE;
