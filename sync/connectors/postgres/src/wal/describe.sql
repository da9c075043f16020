-- Follows `WITH wanted (id, publication)`. Columns that old servers lack are read through to_jsonb.
, family AS (
    WITH RECURSIVE tree (id) AS (
        SELECT id FROM wanted UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = id)
    SELECT id, format('%I.%I', nspname, relname) AS name, relkind, relpersistence, relispartition,
           relfilenode, reltype, relreplident,
           (SELECT indkey::int2[] FROM pg_index
            WHERE indrelid = id AND indisvalid AND indimmediate
              AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END) AS key
    FROM tree JOIN pg_class ON pg_class.oid = id JOIN pg_namespace ON pg_namespace.oid = relnamespace
), columns AS (
    SELECT attnum, attname, atttypid, atttypmod, a.xmin::text AS version, to_jsonb(a) AS facts,
           typcategory, 'money'::regtype IN (atttypid, typbasetype) AS is_money
    FROM wanted JOIN pg_attribute a ON attrelid = id JOIN pg_type ON pg_type.oid = atttypid
    WHERE attnum > 0 AND NOT attisdropped
)
SELECT json_build_object(
    'shape', json_build_object(
        'oid', id::int8,
        'published', (SELECT CASE WHEN puballtables THEN p.oid ELSE r.oid END::int8
                      FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = id
                      WHERE pubname = publication),
        'files', (SELECT coalesce(json_object_agg(f.id, f.relfilenode::int8), '{}') FROM family f WHERE f.relkind = 'r'),
        -- A table that was made as a partition got its row type in the same transaction.
        'attached', ARRAY(SELECT f.id::int8 FROM family f JOIN pg_inherits i ON inhrelid = f.id
                          JOIN pg_type y ON y.oid = f.reltype WHERE f.id <> t.id AND NOT i.xmin = y.xmin),
        'last_id', (SELECT relnatts FROM pg_class WHERE oid = id),
        'columns', (SELECT coalesce(json_agg(json_build_object(
                        'id', attnum, 'name', attname, 'type', format_type(atttypid, atttypmod),
                        'type_id', atttypid::int8, 'type_modifier', atttypmod, 'version', version,
                        'is_generated', coalesce(facts ->> 'attgenerated', '') <> '') ORDER BY attnum), '[]')
                    FROM columns)),
    'name', name,
    'position', (pg_current_wal_insert_lsn() - '0/0')::int8,
    'is_plain', (SELECT bool_and(f.relkind IN ('r', 'p') AND f.relpersistence = 'p' AND (f.id = t.id OR f.relispartition))
                 FROM family f),
    'has_row_security', row_security_active(id),
    'lacks_identity', (SELECT min(f.name) FROM family f
                       WHERE f.relreplident = 'n' OR f.relreplident <> 'f' AND f.key IS NULL),
    'lacks_full_identity', (SELECT min(f.name) FROM family f WHERE f.relreplident <> 'f'),
    'key', coalesce(key, '{}'),
    'money', ARRAY(SELECT attnum FROM columns WHERE is_money),
    'missing', (SELECT coalesce(json_object_agg(attnum, CASE
                    WHEN typcategory = 'B' THEN (facts #>> '{attmissingval,0}')::bool::int::text
                    WHEN typcategory = 'S' OR typcategory = 'N' AND jsonb_typeof(facts #> '{attmissingval,0}') = 'number'
                    THEN facts #>> '{attmissingval,0}' END), '{}')
                FROM columns WHERE facts ->> 'atthasmissing' = 'true'))
FROM wanted JOIN family t USING (id)
