-- An in-memory database: load, index, join, sort, update and delete.
PRAGMA temp_store = MEMORY;
CREATE TABLE item(id INTEGER PRIMARY KEY, owner INTEGER, name TEXT, note TEXT);
WITH RECURSIVE number(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM number WHERE n < 150000)
INSERT INTO item
SELECT n, n * 7919 % 5003, printf('item-%x', n * 2654435761 % 4294967296),
       printf('%.*c', 10 + n * 31 % 200, char(97 + n % 26))
FROM number;
CREATE INDEX item_by_name ON item(name);
CREATE INDEX item_by_owner ON item(owner, name);
SELECT sum(length(names))
FROM (SELECT group_concat(upper(name) || ':' || substr(note, 1, 20)) AS names
      FROM item GROUP BY owner);
SELECT count(DISTINCT a.name || b.owner) FROM item a JOIN item b ON b.id = a.owner + 1;
SELECT sum(length(json_object('id', id, 'name', name, 'note', note))) FROM item;
UPDATE item SET note = replace(note, 'a', 'xyz') || name WHERE id % 3 = 0;
DELETE FROM item WHERE id % 4 = 0;
SELECT name FROM item ORDER BY note DESC, name LIMIT 1 OFFSET 50000;
