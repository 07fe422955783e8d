-- Entries expire a fixed time after their last use, so the first to expire is
-- the least recently used.
CREATE TABLE entries (
  tbl     TEXT    NOT NULL,
  caller  BLOB    NOT NULL,
  key     BLOB    NOT NULL,
  expires INTEGER NOT NULL,
  bytes   INTEGER NOT NULL,
  entry   BLOB    NOT NULL,
  UNIQUE (tbl, key, caller)
);
CREATE INDEX by_expiry ON entries (tbl, expires);
CREATE INDEX by_caller ON entries (tbl, caller, expires);

-- The triggers keep the bytes of each caller in each table here. The empty
-- caller stands for the whole table.
CREATE TABLE sizes (
  caller BLOB    NOT NULL,
  tbl    TEXT    NOT NULL,
  bytes  INTEGER NOT NULL,
  PRIMARY KEY (caller, tbl)
) WITHOUT ROWID;

CREATE TRIGGER added AFTER INSERT ON entries BEGIN
  INSERT INTO sizes VALUES (new.caller, new.tbl, new.bytes), (x'', new.tbl, new.bytes)
  ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
END;
CREATE TRIGGER resized AFTER UPDATE ON entries WHEN new.bytes != old.bytes BEGIN
  UPDATE sizes SET bytes = bytes + new.bytes - old.bytes WHERE caller IN (old.caller, x'') AND tbl = old.tbl;
END;
CREATE TRIGGER removed AFTER DELETE ON entries BEGIN
  UPDATE sizes SET bytes = bytes - old.bytes WHERE caller IN (old.caller, x'') AND tbl = old.tbl;
  DELETE FROM sizes WHERE caller = old.caller AND tbl = old.tbl AND bytes = 0;
END;

-- Each process that uses the file has a row here, which its writes renew.
CREATE TABLE processes (
  id      INTEGER PRIMARY KEY,
  expires INTEGER NOT NULL
);
