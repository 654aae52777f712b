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
INSERT INTO "approvals" VALUES('4c7d6541b51b','e4a2c812bdc4.0','dd1f46945620','errand','bash','{"command": "echo ran >> approved.txt"}','Run bash?
command: echo ran >> approved.txt',1.79888863833058786391e+09,1.79889223833058786391e+09,'pending',0);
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
INSERT INTO "inbox" VALUES(1,'f7f761499869','api:11b788b8573d','main','api','7d4398e31524','','{"key":"api:11b788b8573d","conversation":"main","address":{"channel":"api","chat":"7d4398e31524","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"The boat is called Måken.","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863803275823589e+09,'answered','','f7f761499869',1.79888863806761193277e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(2,'244e78f7f1fb','api:fa71631054d0','main','api','9dd00868019a','','{"key":"api:fa71631054d0","conversation":"main","address":{"channel":"api","chat":"9dd00868019a","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/new","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863807950782772e+09,'answered','','244e78f7f1fb',1.7988886380816361904e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(3,'ea5047a1896d','api:08e1e1bd0b9c','main','api','84492be2c226','','{"key":"api:08e1e1bd0b9c","conversation":"main","address":{"channel":"api","chat":"84492be2c226","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"use write {\"path\": \"list.txt\", \"content\": \"milk\"}","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863809317159653e+09,'answered','','ea5047a1896d',1.79888863810578846936e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(4,'d4c9a18a3c80','api:9ada1b62ed8d','main','api','5b0282e0935f','','{"key":"api:9ada1b62ed8d","conversation":"main","address":{"channel":"api","chat":"5b0282e0935f","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"use remember {\"text\": \"The cat is called Tekir.\"}","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863810985064504e+09,'answered','','d4c9a18a3c80',1.79888863812190222734e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(5,'c6837731c1d6','api:15c8dc38eba9','main','api','7979ca05031d','','{"key":"api:15c8dc38eba9","conversation":"main","address":{"channel":"api","chat":"7979ca05031d","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/compact","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1798888638.12688,'answered','','c6837731c1d6',1.79888863813124012941e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(6,'e2b1c6e67f53','api:d08c2dd80bcb','main','api','3d2d262c2cc0','','{"key":"api:d08c2dd80bcb","conversation":"main","address":{"channel":"api","chat":"3d2d262c2cc0","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"Tea is at five.","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863814287257194e+09,'answered','','e2b1c6e67f53',1.79888863814879941937e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(7,'6c7b4ca5fc36','api:30eb46d1845e','main','api','7054d2ea5e88','','{"key":"api:30eb46d1845e","conversation":"main","address":{"channel":"api","chat":"7054d2ea5e88","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"use read {\"path\": \"list.txt\"}","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863816110181805e+09,'answered','','6c7b4ca5fc36',1.798888638172025919e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(8,'ab7565708ee2','api:827d5b7e37d0','main','api','3ef8068b642d','','{"key":"api:827d5b7e37d0","conversation":"main","address":{"channel":"api","chat":"3ef8068b642d","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/allow uname","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.7988886381769590378e+09,'answered','','ab7565708ee2',1.79888863818503069876e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(9,'62632f45bd97','api:cc7414fad5e3','main','api','a2c2e8f0e9b2','','{"key":"api:cc7414fad5e3","conversation":"main","address":{"channel":"api","chat":"a2c2e8f0e9b2","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/remind in 2 days water the fern","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863819275426859e+09,'answered','','62632f45bd97',1.79888863820609784128e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(10,'5c332f1a328a','api:9c7a18f5a76a','main','api','b3e948147987','','{"key":"api:9c7a18f5a76a","conversation":"main","address":{"channel":"api","chat":"b3e948147987","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"/schedule task every month on the 1st check the meter","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863821802306173e+09,'answered','','5c332f1a328a',1.79888863822338438032e+09,0,0,0,0.0);
INSERT INTO "inbox" VALUES(11,'dd1f46945620','api:c2fd9d3a91b1','errand','api','505eda36b149','','{"key":"api:c2fd9d3a91b1","conversation":"errand","address":{"channel":"api","chat":"505eda36b149","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"Leave a mark.","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863832375574106e+09,'open','',NULL,NULL,0,0,0,0.0);
INSERT INTO "inbox" VALUES(12,'0be0891eaf11','api:346fd7598e31','porch','api','2a34f95892c9','','{"key":"api:346fd7598e31","conversation":"porch","address":{"channel":"api","chat":"2a34f95892c9","thread":""},"sender":{"id":"owner","role":"owner","name":""},"text":"Are you there?","context":"","attachments":[],"gather_s":0.0,"kind":"message","trace":null,"spoken":false,"call":null}',1.79888863833709502226e+09,'open','',NULL,NULL,0,0,0,0.0);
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
INSERT INTO "outbox" VALUES(1,'ee89d8d2d2bb','f7f761499869','api','7d4398e31524','','{"text":"echo: The boat is called Måken.","markdown":true,"turn":"f7f761499869","type":"reply"}','shown',1.798888638066726923e+09,0,'');
INSERT INTO "outbox" VALUES(2,'command:244e78f7f1fb','244e78f7f1fb','api','9dd00868019a','','{"text":"Started a fresh conversation. The old one is kept.","markdown":false,"turn":"","type":"reply"}','shown',1.79888863808100461956e+09,0,'');
INSERT INTO "outbox" VALUES(3,'b31ded2b2df4','ea5047a1896d','api','84492be2c226','','{"text":"echo: Wrote 4 bytes to list.txt.","markdown":true,"turn":"ea5047a1896d","type":"reply"}','shown',1.79888863810526561737e+09,0,'');
INSERT INTO "outbox" VALUES(4,'9b191b0d1035.0:38f76300a064','d4c9a18a3c80','api','5b0282e0935f','','{"text":"Remembered: The cat is called Tekir.","markdown":false,"turn":"","type":"reply"}','shown',1.79888863811746811866e+09,0,'');
INSERT INTO "outbox" VALUES(5,'aa402e837963','d4c9a18a3c80','api','5b0282e0935f','','{"text":"echo: Remembered: The cat is called Tekir.","markdown":true,"turn":"d4c9a18a3c80","type":"reply"}','shown',1.79888863812126851083e+09,0,'');
INSERT INTO "outbox" VALUES(6,'command:c6837731c1d6','c6837731c1d6','api','7979ca05031d','','{"text":"Summarised the conversation; its last 3 messages stay as they are.","markdown":false,"turn":"","type":"reply"}','shown',1.79888863813063788416e+09,0,'');
INSERT INTO "outbox" VALUES(7,'9ec7fae46637','e2b1c6e67f53','api','3d2d262c2cc0','','{"text":"echo: Tea is at five.","markdown":true,"turn":"e2b1c6e67f53","type":"reply"}','shown',1.79888863814811420438e+09,0,'');
INSERT INTO "outbox" VALUES(8,'309d1db68289','6c7b4ca5fc36','api','7054d2ea5e88','','{"text":"echo: milk","markdown":true,"turn":"6c7b4ca5fc36","type":"reply"}','shown',1.79888863817153143876e+09,0,'');
INSERT INTO "outbox" VALUES(9,'command:ab7565708ee2','ab7565708ee2','api','3ef8068b642d','','{"text":"Always allowed: uname\nFrom now on it runs unasked, in an empty folder and without your dotfiles.\nTo undo this: /revoke 5c0be87e","markdown":false,"turn":"","type":"reply"}','shown',1.79888863818448710438e+09,0,'');
INSERT INTO "outbox" VALUES(10,'command:62632f45bd97','62632f45bd97','api','a2c2e8f0e9b2','','{"text":"Reminder 41c370 is set for Monday 2027-01-04 12:17:18 (Europe/Oslo): water the fern","markdown":false,"turn":"","type":"reply"}','shown',1.79888863820529627804e+09,0,'');
INSERT INTO "outbox" VALUES(11,'command:5c332f1a328a','5c332f1a328a','api','b3e948147987','','{"text":"Task 4a20fa is set for Monday 2027-02-01 09:00 (Europe/Oslo), repeating at 09:00 on the first day of every month: check the meter","markdown":false,"turn":"","type":"reply"}','shown',1.79888863822257781023e+09,0,'');
CREATE TABLE outbox_parts (delivery INTEGER PRIMARY KEY, parts TEXT NOT NULL);
CREATE TABLE state (
        owner TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (owner, key)
    );
INSERT INTO "state" VALUES('conversations','main','{"session": "main@244e78f7f1fb", "role": "brain", "thinking": null, "last_stop": 0, "for_task": false, "damage": ""}');
INSERT INTO "state" VALUES('rules','5c0be87e','"uname"');
INSERT INTO "state" VALUES('scheduler','entry:41c370','{"id": "41c370", "key": "command:62632f45bd97", "text": "water the fern", "is_task": false, "timing": {"zone": "Europe/Oslo", "at": 1799061438.196909, "cron": ""}, "origin": {"sender": {"id": "owner", "role": "owner", "name": ""}, "conversation": "main", "address": {"channel": "api", "chat": "a2c2e8f0e9b2", "thread": ""}}, "trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}, "due": 1799061438.196909, "planned_at": 1798888638.2020245, "paused": false, "runs": [], "note": "", "note_trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}}');
INSERT INTO "state" VALUES('scheduler','entry:4a20fa','{"id": "4a20fa", "key": "command:5c332f1a328a", "text": "check the meter", "is_task": true, "timing": {"zone": "Europe/Oslo", "at": null, "cron": "0 9 1 * *"}, "origin": {"sender": {"id": "owner", "role": "owner", "name": ""}, "conversation": "main", "address": {"channel": "api", "chat": "b3e948147987", "thread": ""}}, "trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}, "due": 1801468800.0, "planned_at": 1798888638.2202444, "paused": false, "runs": [], "note": "", "note_trace": {"outside": false, "urls": [], "files_read": [], "files_changed": [], "links": []}}');
INSERT INTO "state" VALUES('budget','2027-01-02','{"date": "2027-01-02", "cap_usd": null, "models": {"openai/test-model": {"price": "configured", "calls": 11, "estimated_calls": 5, "input": 15366, "output": 110, "cache_read": 0, "cache_write": 0, "usd": 0.047748}}}');
CREATE TABLE tool_runs (
        call TEXT PRIMARY KEY,
        turn TEXT NOT NULL,
        tool TEXT NOT NULL,
        arguments TEXT NOT NULL,
        started_at REAL NOT NULL
    );
INSERT INTO "tool_runs" VALUES('8efb078d0aad.0','ea5047a1896d','write','{"content": "milk", "path": "list.txt"}',1.79888863810014581678e+09);
INSERT INTO "tool_runs" VALUES('9b191b0d1035.0','d4c9a18a3c80','remember','{"text": "The cat is called Tekir."}',1.79888863811573266986e+09);
CREATE TABLE trail (turn TEXT NOT NULL, at REAL NOT NULL, text TEXT NOT NULL);
INSERT INTO "trail" VALUES('f7f761499869',1.79888863805507421495e+09,'turn started');
INSERT INTO "trail" VALUES('f7f761499869',1.79888863806085658072e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('f7f761499869',1.79888863806397509572e+09,'model answered (1,417 tokens in, 7 out, $0.0044)');
INSERT INTO "trail" VALUES('ea5047a1896d',1.79888863809388279907e+09,'turn started');
INSERT INTO "trail" VALUES('ea5047a1896d',1.79888863809498453141e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('ea5047a1896d',1.79888863809716939923e+09,'model answered (1,425 tokens in, 17 out, $0.0045)');
INSERT INTO "trail" VALUES('ea5047a1896d',1798888638.09812,'tool write called with {''path'': ''list.txt'', ''content'': ''milk''}');
INSERT INTO "trail" VALUES('ea5047a1896d',1.79888863810199356083e+09,'tool write returned: Wrote 4 bytes to list.txt.');
INSERT INTO "trail" VALUES('ea5047a1896d',1.79888863810266542431e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('ea5047a1896d',1.79888863810420203208e+09,'model answered (1,496 tokens in, 8 out, $0.0046)');
INSERT INTO "trail" VALUES('d4c9a18a3c80',1.79888863811033892633e+09,'turn started');
INSERT INTO "trail" VALUES('d4c9a18a3c80',1.79888863811159420012e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('d4c9a18a3c80',1.79888863811358785636e+09,'model answered (1,561 tokens in, 17 out, $0.0049)');
INSERT INTO "trail" VALUES('d4c9a18a3c80',1798888638.11539,'tool remember called with {''text'': ''The cat is called Tekir.''}');
INSERT INTO "trail" VALUES('d4c9a18a3c80',1.79888863811794900895e+09,'tool remember returned: Remembered: The cat is called Tekir.');
INSERT INTO "trail" VALUES('d4c9a18a3c80',1.79888863811865258222e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('d4c9a18a3c80',1.79888863812009167672e+09,'model answered (1,634 tokens in, 10 out, $0.0051)');
INSERT INTO "trail" VALUES('e2b1c6e67f53',1.79888863814338421823e+09,'turn started');
INSERT INTO "trail" VALUES('e2b1c6e67f53',1.79888863814500379566e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('e2b1c6e67f53',1.79888863814654970173e+09,'model answered (1,543 tokens in, 5 out, $0.0047)');
INSERT INTO "trail" VALUES('6c7b4ca5fc36',1.79888863816160297394e+09,'turn started');
INSERT INTO "trail" VALUES('6c7b4ca5fc36',1.79888863816331863402e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('6c7b4ca5fc36',1.79888863816549205779e+09,'model answered (1,639 tokens in, 12 out, $0.0051)');
INSERT INTO "trail" VALUES('6c7b4ca5fc36',1.79888863816664910317e+09,'tool read called with {''path'': ''list.txt''}');
INSERT INTO "trail" VALUES('6c7b4ca5fc36',1.79888863816815400124e+09,'tool read returned: milk');
INSERT INTO "trail" VALUES('6c7b4ca5fc36',1.79888863816891837114e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('6c7b4ca5fc36',1.79888863817043805123e+09,'model answered (1,699 tokens in, 2 out, $0.0051)');
INSERT INTO "trail" VALUES('dd1f46945620',1.79888863832504796985e+09,'turn started');
INSERT INTO "trail" VALUES('dd1f46945620',1.79888863832658123971e+09,'calling openai/test-model');
INSERT INTO "trail" VALUES('dd1f46945620',1.79888863832855296128e+09,'model answered (1,429 tokens in, 16 out, $0.0045)');
INSERT INTO "trail" VALUES('dd1f46945620',1.79888863832984471314e+09,'tool bash called with {''command'': ''echo ran >> approved.txt''}');
INSERT INTO "trail" VALUES('dd1f46945620',1.79888863833112168312e+09,'approval 4c7d6541b51b asked for bash');
INSERT INTO "trail" VALUES('0be0891eaf11',1.79888863833786654474e+09,'turn started');
INSERT INTO "trail" VALUES('0be0891eaf11',1.79888863833873248096e+09,'calling openai/test-model');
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
