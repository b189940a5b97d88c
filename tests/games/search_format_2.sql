-- A study of simulated players, frozen in format version 2. Later releases must still read it.
PRAGMA application_id = 1147360116;
PRAGMA user_version = 2;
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
INSERT INTO "decisions" VALUES(1,1,1,0.0,0.0,-5.0,0.0,-3.08129096011606634425e+02,NULL,NULL,NULL,0.5,1.79907720271256327628e+09);
INSERT INTO "decisions" VALUES(1,1,2,1.0,1.0,10.0,15.0,-1.45872190879395560616e+02,NULL,NULL,NULL,1.5,1.79907720274521350863e+09);
INSERT INTO "decisions" VALUES(1,1,3,0.5,0.5,2.5,7.5,-2.41299644136222681814e+01,NULL,NULL,NULL,2.5,1.79907720277177739145e+09);
INSERT INTO "decisions" VALUES(2,1,1,0.0,0.0,-5.0,0.0,-3.08129096011606634425e+02,NULL,NULL,NULL,0.5,1.79907720290002226832e+09);
INSERT INTO "decisions" VALUES(2,1,2,1.0,1.0,10.0,15.0,-1.45872190879395560616e+02,NULL,NULL,NULL,1.5,1.79907720295203828815e+09);
INSERT INTO "decisions" VALUES(3,1,1,0.0,0.0,-5.0,0.0,-3.08129096011606634425e+02,NULL,NULL,NULL,0.5,1.79907720304126906392e+09);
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
    condition TEXT,
    UNIQUE (participant, attempt)
);
INSERT INTO "players" VALUES(1,'5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9','007','007',1,'{"job": "=1+1"}','WTTHNFBRZD',1,1.79907720266846609118e+09,'b');
INSERT INTO "players" VALUES(2,'6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b','NA','NA',1,'{}','JCGPFVSTGV',0,1.79907720283582854264e+09,'a');
INSERT INTO "players" VALUES(3,'d4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35','anonymous1',NULL,1,'{"job": "a \"b\", <c> \u00e9"}','LGPDTMWMVQ',0,1.79907720299225902561e+09,'a');
CREATE TABLE rounds (
    player INTEGER REFERENCES players,
    round INTEGER,
    function TEXT NOT NULL,
    target INTEGER,
    board TEXT, true_scores TEXT, revealed_x INTEGER, revealed_y INTEGER, revealed_score REAL,
    PRIMARY KEY (player, round)
) WITHOUT ROWID;
INSERT INTO "rounds" VALUES(1,1,'branin',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "rounds" VALUES(2,1,'branin',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "rounds" VALUES(3,1,'branin',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE study (settings TEXT NOT NULL, bounds TEXT NOT NULL, host TEXT, port INTEGER);
INSERT INTO "study" VALUES('{"opening":"Simulated players.","instructions":null,"questions":[{"name":"job","text":"Your job?","choices":[]}],"completion_code":null,"return_url":"https://lab.example/{participant}","id_parameter":null,"conditions":{"a":{},"b":{"instructions":"Look."}},"began_in_format_1":false,"game":"search","functions":["branin"],"budget":3}','{"branin": [[-5.0, 10.0], [0.0, 15.0]]}','127.0.0.1',8000);
COMMIT;
