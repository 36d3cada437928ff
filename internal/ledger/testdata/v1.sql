-- A version 1 ledger with one call. Never edit it.
CREATE TABLE ledger (version BIGINT NOT NULL, changes BIGINT NOT NULL);
INSERT INTO ledger VALUES (1, 1);

CREATE TABLE calls (
	id TEXT PRIMARY KEY, session TEXT NOT NULL, started BIGINT NOT NULL,
	tools TEXT NOT NULL, awaits TEXT, detail TEXT NOT NULL);
CREATE INDEX calls_session ON calls (session);
CREATE INDEX calls_started ON calls (started);
CREATE INDEX calls_awaits ON calls (awaits) WHERE awaits IS NOT NULL;

CREATE TABLE tool_lists (hash TEXT PRIMARY KEY, tools TEXT NOT NULL);

CREATE TABLE totals (
	session TEXT NOT NULL, slot BIGINT NOT NULL, agent TEXT NOT NULL, model TEXT NOT NULL, kind TEXT NOT NULL,
	earliest BIGINT NOT NULL, latest BIGINT NOT NULL,
	calls BIGINT NOT NULL, unpriced BIGINT NOT NULL, no_price BIGINT NOT NULL, partial BIGINT NOT NULL,
	input BIGINT NOT NULL, cache_read BIGINT NOT NULL, cache_write BIGINT NOT NULL,
	output BIGINT NOT NULL, reasoning BIGINT NOT NULL, usd BIGINT NOT NULL, saved BIGINT NOT NULL,
	PRIMARY KEY (session, slot, agent, model, kind));
CREATE INDEX totals_slot ON totals (slot);

CREATE TABLE sessions (
	session TEXT PRIMARY KEY, agent TEXT NOT NULL DEFAULT '', cwd TEXT NOT NULL DEFAULT '',
	latest BIGINT, cap BIGINT);
CREATE INDEX sessions_cwd ON sessions (cwd);

CREATE TABLE spending (
	scope TEXT PRIMARY KEY, dearest_usd BIGINT NOT NULL, dearest_tokens BIGINT NOT NULL,
	usd BIGINT NOT NULL, tokens BIGINT NOT NULL, calls BIGINT NOT NULL, estimated BIGINT NOT NULL);

CREATE TABLE reservations (
	id TEXT PRIMARY KEY, session TEXT NOT NULL, day TEXT NOT NULL,
	usd BIGINT NOT NULL, tokens BIGINT NOT NULL, expires BIGINT NOT NULL);

INSERT INTO calls VALUES ('1', 'a', 1772625600000000, 'list', NULL, '{"ID":"1","Session":"a","Agent":"agent","Cwd":"/project","Kind":"main","Provider":"openai","Model":"known","Source":"model","Status":200,"Start":"2026-03-04T12:00:00Z","FirstToken":1000000000,"Duration":60000000000,"Partial":true,"Meters":[{"Model":"known","input":1800,"cache_read":0,"cache_write":0,"output":1200,"reasoning":0,"CacheWrite1h":0,"CacheWrite12h":0,"Searches":0,"Tier":"","Fast":false,"Geo":"","ReportedUSD":""}],"Called":["read"],"Shape":{"System":1,"History":2,"Results":3,"Tools":null,"BreakAt":"tools","BreakBy":"trim"},"Costs":[{"Picodollars":30000000000}],"Day":"2026-03-04"}');
INSERT INTO tool_lists VALUES ('list', '[{"Name":"read","Bytes":4}]');
INSERT INTO totals VALUES ('a', 1969584, 'agent', 'known', 'main', 1772625600000000, 1772625600000000, 1, 0, 0, 1, 1800, 0, 0, 1200, 0, 30000000000, 0);
INSERT INTO sessions VALUES ('a', 'agent', '/project', 1772625600000000, NULL);
INSERT INTO spending VALUES ('session a', 30000000000, 3000, 30000000000, 3000, 1, 0), ('day 2026-03-04', 30000000000, 3000, 30000000000, 3000, 1, 0);
