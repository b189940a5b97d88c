-- A study of simulated players, frozen in format version 1. Later releases must still read it.
PRAGMA application_id = 1147360116;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE decisions (
    player INTEGER,
    round INTEGER,
    iteration INTEGER,
    field_x REAL, field_y REAL, x REAL, y REAL, score REAL,
    guess INTEGER, question TEXT, answer TEXT,
    response_time REAL NOT NULL,
    received REAL NOT NULL,
    PRIMARY KEY (player, round, iteration),
    FOREIGN KEY (player, round) REFERENCES rounds
) WITHOUT ROWID
;
INSERT INTO "decisions" VALUES(1,1,1,NULL,NULL,NULL,NULL,NULL,4,'bigger','yes',0.5,1.79890125784071683886e+09);
INSERT INTO "decisions" VALUES(1,1,2,NULL,NULL,NULL,NULL,NULL,6,'bigger','no',1.5,1.79890125784252762793e+09);
INSERT INTO "decisions" VALUES(1,1,3,NULL,NULL,NULL,NULL,NULL,6,'equal','yes',2.5,1.7989012578472886086e+09);
INSERT INTO "decisions" VALUES(2,1,1,NULL,NULL,NULL,NULL,NULL,4,'bigger','yes',0.5,1798901257.85538);
INSERT INTO "decisions" VALUES(2,1,2,NULL,NULL,NULL,NULL,NULL,6,'bigger','no',1.5,1.79890125785708189011e+09);
INSERT INTO "decisions" VALUES(3,1,1,NULL,NULL,NULL,NULL,NULL,4,'bigger','yes',0.5,1.79890125786335349084e+09);
CREATE TABLE players (
    player INTEGER PRIMARY KEY,
    key_hash TEXT NOT NULL UNIQUE,
    user TEXT NOT NULL UNIQUE,
    participant TEXT,
    attempt INTEGER NOT NULL,
    answers TEXT NOT NULL,
    completion_code TEXT NOT NULL,
    completed INTEGER NOT NULL DEFAULT 0,
    started REAL NOT NULL,
    UNIQUE (participant, attempt)
);
INSERT INTO "players" VALUES(1,'5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9','007','007',1,'{"job": "=1+1"}','QSXZVGTTSF',1,1.79890125783572387696e+09);
INSERT INTO "players" VALUES(2,'6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b','NA','NA',1,'{}','SKTCFBSVLJ',0,1.79890125785089540488e+09);
INSERT INTO "players" VALUES(3,'d4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35','anonymous1',NULL,1,'{"job": "a \"b\", <c> \u00e9"}','PDDDTCKTKW',0,1.79890125785878896708e+09);
CREATE TABLE rounds (
    player INTEGER REFERENCES players,
    round INTEGER,
    function TEXT NOT NULL,
    target INTEGER,
    PRIMARY KEY (player, round)
) WITHOUT ROWID;
INSERT INTO "rounds" VALUES(1,1,'round1',6);
INSERT INTO "rounds" VALUES(2,1,'round1',6);
INSERT INTO "rounds" VALUES(3,1,'round1',6);
CREATE TABLE study (settings TEXT NOT NULL, bounds TEXT NOT NULL);
INSERT INTO "study" VALUES('{"opening":"Simulated players.","questions":[{"name":"job","text":"Your job?","choices":[]}],"completion_code":null,"game":"guess","low":1,"high":8,"rounds":1}','{}');
COMMIT;
