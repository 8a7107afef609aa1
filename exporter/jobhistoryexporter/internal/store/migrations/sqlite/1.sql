CREATE TABLE periods (since BIGINT PRIMARY KEY, until BIGINT NOT NULL, ending TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE horizon (removed_until BIGINT NOT NULL);
INSERT INTO horizon VALUES (0);

CREATE TABLE clusters (name TEXT PRIMARY KEY, since BIGINT NOT NULL) WITHOUT ROWID;

CREATE TABLE runs (
	id INTEGER PRIMARY KEY,
	cluster TEXT NOT NULL, run_id TEXT NOT NULL, uid TEXT NOT NULL,
	namespace TEXT NOT NULL, name TEXT NOT NULL, lower_name TEXT NOT NULL, kind TEXT NOT NULL,
	state TEXT NOT NULL, reason TEXT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, slot BIGINT NOT NULL,
	tenant BOOLEAN NOT NULL, any_port BOOLEAN NOT NULL, nodes BIGINT NOT NULL, nics BIGINT NOT NULL,
	described BIGINT NOT NULL, first_report BIGINT NOT NULL, first_is_start BOOLEAN NOT NULL, timestamps TEXT NOT NULL
);
CREATE UNIQUE INDEX runs_by_id ON runs (run_id, cluster);
CREATE INDEX runs_by_uid ON runs (uid) WHERE uid <> '';
CREATE INDEX runs_by_name ON runs (lower_name, cluster, namespace, since);
CREATE INDEX runs_by_slot ON runs (slot, since, until);
CREATE INDEX runs_by_end ON runs (until);

CREATE TABLE unconfirmed (run BIGINT PRIMARY KEY, last_known BIGINT NOT NULL, deadline BIGINT NOT NULL) WITHOUT ROWID;

CREATE TABLE holdings (
	run BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, nodes BIGINT NOT NULL, nics BIGINT NOT NULL, items TEXT NOT NULL
);
CREATE UNIQUE INDEX holdings_by_run ON holdings (run, until, since);
CREATE INDEX holdings_by_end ON holdings (until, run) WHERE until < 9223372036854775807;

CREATE TABLE slots (slot BIGINT PRIMARY KEY, since BIGINT NOT NULL, until BIGINT NOT NULL) WITHOUT ROWID;
CREATE TABLE holders (slot BIGINT NOT NULL, item BIGINT NOT NULL, run BIGINT NOT NULL, PRIMARY KEY (slot, item, run)) WITHOUT ROWID;

CREATE TABLE nodes (
	id BIGINT PRIMARY KEY, cluster TEXT NOT NULL, name TEXT NOT NULL, host TEXT NOT NULL,
	first_report BIGINT NOT NULL, timestamps TEXT NOT NULL, address_sum BIGINT NOT NULL
) WITHOUT ROWID;
CREATE INDEX nodes_by_host ON nodes (host);

CREATE TABLE inventories (node BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, nics TEXT NOT NULL);
CREATE UNIQUE INDEX inventories_by_node ON inventories (node, until);
CREATE INDEX inventories_by_end ON inventories (until);

CREATE TABLE macs (mac BIGINT NOT NULL, node BIGINT NOT NULL, listed BIGINT NOT NULL, PRIMARY KEY (mac, node)) WITHOUT ROWID;
CREATE TABLE cables (
	host TEXT NOT NULL, switch TEXT NOT NULL, port TEXT NOT NULL, node BIGINT NOT NULL, listed BIGINT NOT NULL,
	PRIMARY KEY (host, switch, port, node)
) WITHOUT ROWID;
