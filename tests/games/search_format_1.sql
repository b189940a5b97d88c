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
INSERT INTO "decisions" VALUES(1,1,1,0.0,0.0,-5.0,0.0,-3.08129096011606634425e+02,NULL,NULL,NULL,0.5,1.79890125781082296373e+09);
INSERT INTO "decisions" VALUES(1,1,2,1.0,1.0,10.0,15.0,-1.45872190879395560616e+02,NULL,NULL,NULL,1.5,1.798901257812953949e+09);
INSERT INTO "decisions" VALUES(1,1,3,3.33333333333333314829e-01,0.0,0.0,0.0,-5.56021126422702636213e+01,NULL,NULL,NULL,2.5,1.79890125781483697885e+09);
INSERT INTO "decisions" VALUES(2,1,1,0.0,0.0,-5.0,0.0,-3.08129096011606634425e+02,NULL,NULL,NULL,0.5,1.79890125782144594192e+09);
INSERT INTO "decisions" VALUES(2,1,2,1.0,1.0,10.0,15.0,-1.45872190879395560616e+02,NULL,NULL,NULL,1.5,1.79890125782333087922e+09);
INSERT INTO "decisions" VALUES(3,1,1,0.0,0.0,-5.0,0.0,-3.08129096011606634425e+02,NULL,NULL,NULL,0.5,1.7989012578283913135e+09);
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
INSERT INTO "players" VALUES(1,'5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9','007','007',1,'{"job": "=1+1"}','KVVHLWTRKZ',1,1.79890125780635118488e+09);
INSERT INTO "players" VALUES(2,'6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b','NA','NA',1,'{}','MZKHTBNVVG',0,1.79890125781803131106e+09);
INSERT INTO "players" VALUES(3,'d4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35','anonymous1',NULL,1,'{"job": "a \"b\", <c> \u00e9"}','NGNGDFXTLH',0,1.79890125782520318023e+09);
CREATE TABLE rounds (
    player INTEGER REFERENCES players,
    round INTEGER,
    function TEXT NOT NULL,
    target INTEGER,
    PRIMARY KEY (player, round)
) WITHOUT ROWID;
INSERT INTO "rounds" VALUES(1,1,'branin',NULL);
INSERT INTO "rounds" VALUES(2,1,'branin',NULL);
INSERT INTO "rounds" VALUES(3,1,'branin',NULL);
CREATE TABLE study (settings TEXT NOT NULL, bounds TEXT NOT NULL);
INSERT INTO "study" VALUES('{"opening":"Simulated players.","questions":[{"name":"job","text":"Your job?","choices":[]}],"completion_code":null,"game":"search","functions":["branin"],"budget":3}','{"branin": [[-5.0, 10.0], [0.0, 15.0]]}');
COMMIT;
