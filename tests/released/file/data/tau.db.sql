BEGIN TRANSACTION;
CREATE TABLE approvals (
        id TEXT PRIMARY KEY,
        call TEXT NOT NULL,
        turn TEXT NOT NULL,
        conversation TEXT NOT NULL,
        tool TEXT NOT NULL,
        arguments TEXT NOT NULL,
        text TEXT NOT NULL,
        asked_at REAL NOT NULL,
        expires_at REAL NOT NULL,
        state TEXT NOT NULL,
        consumed INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "approvals" VALUES('ddce8fe87932','cc78d4b08463.0','70cde1019c1e','errand','bash','{"command": "echo ran >> approved.txt"}','Run bash?
command: echo ran >> approved.txt',1.79888863938918709762e+09,1.79889223938918709757e+09,'pending',0);
CREATE TABLE holds (
        channel TEXT NOT NULL,
        chat TEXT NOT NULL,
        until REAL NOT NULL,
        PRIMARY KEY (channel, chat)
    ) WITHOUT ROWID;
CREATE TABLE inbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        key TEXT NOT NULL UNIQUE,
        conversation TEXT NOT NULL,
        channel TEXT NOT NULL,
        chat TEXT NOT NULL,
        thread TEXT NOT NULL,
        message TEXT NOT NULL,
        received_at REAL NOT NULL,
        state TEXT NOT NULL DEFAULT 'open',
        reason TEXT NOT NULL DEFAULT '',
        turn TEXT,
        finished_at REAL,
        crashes INTEGER NOT NULL DEFAULT 0,
        strikes INTEGER NOT NULL DEFAULT 0,
        parked INTEGER NOT NULL DEFAULT 0,
        resumed_at REAL NOT NULL DEFAULT 0
    );
INSERT INTO "inbox" VALUES(1,'7472c3b68e06','api:3e5fecfd3bc5','main','api','260c007607c0','','{"key":"api:3e5fecfd3bc5","conversation":"main","address":{"channel":"api","chat":"260c007607c0","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"The boat is called Måken.","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863910177969939e+09,'answered','','7472c3b68e06',1.79888863913420438763e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(2,'aea7289ac442','api:e9cf41071065','main','api','2e59d0de0fb9','','{"key":"api:e9cf41071065","conversation":"main","address":{"channel":"api","chat":"2e59d0de0fb9","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/new","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863914171719549e+09,'answered','','aea7289ac442',1.79888863914387202259e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(3,'33aaa0264b61','api:4fc325eadecb','main','api','6604e770f27c','','{"key":"api:4fc325eadecb","conversation":"main","address":{"channel":"api","chat":"6604e770f27c","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"use write {\"path\": \"list.txt\", \"content\": \"milk\"}","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863915554857251e+09,'answered','','33aaa0264b61',1.79888863917135930058e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(4,'583c67fd7c44','api:6d573582e1cf','main','api','1587f9531e54','','{"key":"api:6d573582e1cf","conversation":"main","address":{"channel":"api","chat":"1587f9531e54","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"use remember {\"text\": \"The cat is called Tekir.\"}","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863917274689678e+09,'answered','','583c67fd7c44',1.79888863918380045893e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(5,'0e56a844a8f2','api:965423cf2aed','main','api','6cd164bb2d8a','','{"key":"api:965423cf2aed","conversation":"main","address":{"channel":"api","chat":"6cd164bb2d8a","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/compact","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863918975377086e+09,'answered','','0e56a844a8f2',1.79888863919467091555e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(6,'d94ed3441e62','api:6a97483b5083','main','api','de465e21b1bf','','{"key":"api:6a97483b5083","conversation":"main","address":{"channel":"api","chat":"de465e21b1bf","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"Tea is at five.","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863920618152615e+09,'answered','','d94ed3441e62',1.7988886392121431828e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(7,'ba459f8d3870','api:b2419a12e84c','main','api','05f415c71c95','','{"key":"api:b2419a12e84c","conversation":"main","address":{"channel":"api","chat":"05f415c71c95","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"use read {\"path\": \"list.txt\"}","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863922132611269e+09,'answered','','ba459f8d3870',1.79888863923194622989e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(8,'3afea503813b','api:77b9bed95af1','main','api','bf2bcea6c1c2','','{"key":"api:77b9bed95af1","conversation":"main","address":{"channel":"api","chat":"bf2bcea6c1c2","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/allow uname","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863923783063887e+09,'answered','','3afea503813b',1.7988886392457892894e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(9,'041bde5cd405','api:286ec8c64ea0','main','api','7cd27084e518','','{"key":"api:286ec8c64ea0","conversation":"main","address":{"channel":"api","chat":"7cd27084e518","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/remind in 2 days water the fern","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863925342726702e+09,'answered','','041bde5cd405',1.79888863926602697368e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(10,'53bdd7f81f26','api:c2f16b50fedb','main','api','f743df0cef9a','','{"key":"api:c2f16b50fedb","conversation":"main","address":{"channel":"api","chat":"f743df0cef9a","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/schedule task every month on the 1st check the meter","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863927869296077e+09,'answered','','53bdd7f81f26',1.79888863928298592571e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(11,'70cde1019c1e','api:c7fc744792aa','errand','api','a37a5f42eb2e','','{"key":"api:c7fc744792aa","conversation":"errand","address":{"channel":"api","chat":"a37a5f42eb2e","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"Leave a mark.","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863938212704659e+09,'open','',NULL,NULL,0,0,0,0.0);
INSERT INTO "inbox" VALUES(12,'f1edf0299b33','api:fdb7bb6e0b28','porch','api','e578807db354','','{"key":"api:fdb7bb6e0b28","conversation":"porch","address":{"channel":"api","chat":"e578807db354","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"Are you there?","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863939570927625e+09,'open','',NULL,NULL,0,0,0,0.0);
CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,
        turn TEXT NOT NULL,
        channel TEXT NOT NULL,
        chat TEXT NOT NULL,
        thread TEXT NOT NULL,
        message TEXT NOT NULL,
        state TEXT NOT NULL,
        finished_at REAL,
        sent INTEGER NOT NULL DEFAULT 0,
        receipt TEXT NOT NULL DEFAULT ''
    );
INSERT INTO "outbox" VALUES(1,'c3fa53629443','7472c3b68e06','api','260c007607c0','','{"text":"echo: The boat is called Måken.","markdown":true,"turn":"7472c3b68e06","type":"reply"}','shown',1.79888863913352274898e+09,0,'');
INSERT INTO "outbox" VALUES(2,'command:aea7289ac442','aea7289ac442','api','2e59d0de0fb9','','{"text":"Started a fresh conversation. The old one is kept.","markdown":false,"turn":"","type":"reply"}','shown',1.7988886391432723999e+09,0,'');
INSERT INTO "outbox" VALUES(3,'7bee1a74afdc','33aaa0264b61','api','6604e770f27c','','{"text":"echo: Wrote 4 bytes to list.txt.","markdown":true,"turn":"33aaa0264b61","type":"reply"}','shown',1.7988886391702673435e+09,0,'');
INSERT INTO "outbox" VALUES(4,'141074209063.0:38f76300a064','583c67fd7c44','api','1587f9531e54','','{"text":"Remembered: The cat is called Tekir.","markdown":false,"turn":"","type":"reply"}','shown',1.79888863917962455755e+09,0,'');
INSERT INTO "outbox" VALUES(5,'3cfa25853522','583c67fd7c44','api','1587f9531e54','','{"text":"echo: Remembered: The cat is called Tekir.","markdown":true,"turn":"583c67fd7c44","type":"reply"}','shown',1.79888863918329572682e+09,0,'');
INSERT INTO "outbox" VALUES(6,'command:0e56a844a8f2','0e56a844a8f2','api','6cd164bb2d8a','','{"text":"Summarised the conversation; its last 3 messages stay as they are.","markdown":false,"turn":"","type":"reply"}','shown',1.79888863919412279133e+09,0,'');
INSERT INTO "outbox" VALUES(7,'7f983e1275d9','d94ed3441e62','api','de465e21b1bf','','{"text":"echo: Tea is at five.","markdown":true,"turn":"d94ed3441e62","type":"reply"}','shown',1.79888863921146392819e+09,0,'');
INSERT INTO "outbox" VALUES(8,'7b0e4a3ced99','ba459f8d3870','api','05f415c71c95','','{"text":"echo: milk","markdown":true,"turn":"ba459f8d3870","type":"reply"}','shown',1.79888863923134875296e+09,0,'');
INSERT INTO "outbox" VALUES(9,'command:3afea503813b','3afea503813b','api','bf2bcea6c1c2','','{"text":"Always allowed: uname\nFrom now on it runs unasked, in an empty folder and without your dotfiles.\nTo undo this: /revoke 5c0be87e","markdown":false,"turn":"","type":"reply"}','shown',1.79888863924527335168e+09,0,'');
INSERT INTO "outbox" VALUES(10,'command:041bde5cd405','041bde5cd405','api','7cd27084e518','','{"text":"Reminder 33941a is set for Monday 2027-01-04 12:17:19 (Europe/Oslo): water the fern","markdown":false,"turn":"","type":"reply"}','shown',1.79888863926538109774e+09,0,'');
INSERT INTO "outbox" VALUES(11,'command:53bdd7f81f26','53bdd7f81f26','api','f743df0cef9a','','{"text":"Task be8ed8 is set for Monday 2027-02-01 09:00 (Europe/Oslo), repeating at 09:00 on the first day of every month: check the meter","markdown":false,"turn":"","type":"reply"}','shown',1.79888863928236913676e+09,0,'');
CREATE TABLE outbox_parts (delivery INTEGER PRIMARY KEY, parts TEXT NOT NULL);
CREATE TABLE state (
        owner TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (owner, key)
    );
INSERT INTO "state" VALUES('conversations','main','{"session": "main@aea7289ac442", "role": "brain", "thinking": null, "last_stop": 0, "for_task": false, "damage": ""}');
INSERT INTO "state" VALUES('rules','5c0be87e','"uname"');
INSERT INTO "state" VALUES('scheduler','entry:33941a','{"id": "33941a", "key": "command:041bde5cd405", "text": "water the fern", "is_task": false, "timing": {"zone": "Europe/Oslo", "at": 1799061439.257161, "cron": ""}, "origin": {"sender": {"id": "owner", "role": "owner", "name": ""}, "conversation": "main", "address": {"channel": "api", "chat": "7cd27084e518", "thread": ""}}, "trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}, "due": 1799061439.257161, "planned_at": 1798888639.2622352, "paused": false, "runs": [], "note": "", "note_trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}}');
INSERT INTO "state" VALUES('scheduler','entry:be8ed8','{"id": "be8ed8", "key": "command:53bdd7f81f26", "text": "check the meter", "is_task": true, "timing": {"zone": "Europe/Oslo", "at": null, "cron": "0 9 1 * *"}, "origin": {"sender": {"id": "owner", "role": "owner", "name": ""}, "conversation": "main", "address": {"channel": "api", "chat": "f743df0cef9a", "thread": ""}}, "trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}, "due": 1801468800.0, "planned_at": 1798888639.2803445, "paused": false, "runs": [], "note": "", "note_trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}}');
INSERT INTO "state" VALUES('budget','2027-01-02','{"date": "2027-01-02", "cap_usd": null, "models": {"openai/test-model": {"price": "configured", "calls": 11, "estimated_calls": 5, "input": 15366, "output": 110, "cache_read": 0, "cache_write": 0, "usd": 0.047748}}}');
CREATE TABLE tool_runs (
        call TEXT PRIMARY KEY,
        turn TEXT NOT NULL,
        tool TEXT NOT NULL,
        arguments TEXT NOT NULL,
        started_at REAL NOT NULL
    );
INSERT INTO "tool_runs" VALUES('cbc6412b062d.0','33aaa0264b61','write','{"content": "milk", "path": "list.txt"}',1.79888863916480517385e+09);
INSERT INTO "tool_runs" VALUES('141074209063.0','583c67fd7c44','remember','{"text": "The cat is called Tekir."}',1.7988886391778914929e+09);
CREATE TABLE trail (turn TEXT NOT NULL, at REAL NOT NULL, text TEXT NOT NULL);
INSERT INTO "trail" VALUES('7472c3b68e06',1.79888863911928343773e+09,'turn started');
INSERT INTO "trail" VALUES('7472c3b68e06',1.79888863912740516659e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('7472c3b68e06',1.79888863913078784944e+09,'model answered (1,417 tokens in, 7 out, $0.0044)');
INSERT INTO "trail" VALUES('33aaa0264b61',1.79888863915653538696e+09,'turn started');
INSERT INTO "trail" VALUES('33aaa0264b61',1.79888863915859222412e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('33aaa0264b61',1.79888863916120171548e+09,'model answered (1,425 tokens in, 17 out, $0.0045)');
INSERT INTO "trail" VALUES('33aaa0264b61',1.79888863916264438625e+09,'tool write called with {''path'': ''list.txt'', ''content'': ''milk''}');
INSERT INTO "trail" VALUES('33aaa0264b61',1.79888863916677308081e+09,'tool write returned: Wrote 4 bytes to list.txt.');
INSERT INTO "trail" VALUES('33aaa0264b61',1.79888863916755890846e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('33aaa0264b61',1.79888863916903471952e+09,'model answered (1,496 tokens in, 8 out, $0.0046)');
INSERT INTO "trail" VALUES('583c67fd7c44',1.79888863917322301862e+09,'turn started');
INSERT INTO "trail" VALUES('583c67fd7c44',1.79888863917468333247e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('583c67fd7c44',1.7988886391762855053e+09,'model answered (1,561 tokens in, 17 out, $0.0049)');
INSERT INTO "trail" VALUES('583c67fd7c44',1.79888863917756342894e+09,'tool remember called with {''text'': ''The cat is called Tekir.''}');
INSERT INTO "trail" VALUES('583c67fd7c44',1.79888863918013834955e+09,'tool remember returned: Remembered: The cat is called Tekir.');
INSERT INTO "trail" VALUES('583c67fd7c44',1.79888863918079328543e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('583c67fd7c44',1.79888863918211412426e+09,'model answered (1,634 tokens in, 10 out, $0.0051)');
INSERT INTO "trail" VALUES('d94ed3441e62',1.79888863920668387414e+09,'turn started');
INSERT INTO "trail" VALUES('d94ed3441e62',1.79888863920897674564e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('d94ed3441e62',1.79888863921023511882e+09,'model answered (1,543 tokens in, 5 out, $0.0047)');
INSERT INTO "trail" VALUES('ba459f8d3870',1.79888863922182059285e+09,'turn started');
INSERT INTO "trail" VALUES('ba459f8d3870',1.79888863922337317469e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('ba459f8d3870',1.7988886392249464988e+09,'model answered (1,639 tokens in, 12 out, $0.0051)');
INSERT INTO "trail" VALUES('ba459f8d3870',1.79888863922637701033e+09,'tool read called with {''path'': ''list.txt''}');
INSERT INTO "trail" VALUES('ba459f8d3870',1.79888863922802186008e+09,'tool read returned: milk');
INSERT INTO "trail" VALUES('ba459f8d3870',1.79888863922886109349e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('ba459f8d3870',1.79888863923018622395e+09,'model answered (1,699 tokens in, 2 out, $0.0051)');
INSERT INTO "trail" VALUES('70cde1019c1e',1.79888863938352680203e+09,'turn started');
INSERT INTO "trail" VALUES('70cde1019c1e',1.79888863938534164423e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('70cde1019c1e',1.79888863938714528081e+09,'model answered (1,429 tokens in, 16 out, $0.0045)');
INSERT INTO "trail" VALUES('70cde1019c1e',1.79888863938843917853e+09,'tool bash called with {''command'': ''echo ran >> approved.txt''}');
INSERT INTO "trail" VALUES('70cde1019c1e',1.79888863938968801494e+09,'approval ddce8fe87932 asked for bash');
INSERT INTO "trail" VALUES('f1edf0299b33',1.79888863939657926566e+09,'turn started');
INSERT INTO "trail" VALUES('f1edf0299b33',1.79888863939794516567e+09,'calling openai/test-model');
CREATE INDEX inbox_by_finish ON inbox (finished_at);
CREATE INDEX outbox_by_turn ON outbox (turn);
CREATE INDEX outbox_by_finish ON outbox (finished_at);
CREATE INDEX approvals_by_turn ON approvals (turn);
CREATE INDEX tool_runs_by_turn ON tool_runs (turn);
CREATE INDEX trail_by_turn ON trail (turn);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('inbox',12);
INSERT INTO "sqlite_sequence" VALUES('outbox',11);
COMMIT;
PRAGMA user_version = 1;
