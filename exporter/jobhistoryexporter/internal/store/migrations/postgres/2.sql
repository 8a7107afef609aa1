-- The tables and their columns have the order of sqlite/2.sql, which describes them. An import relies on that.
DROP TABLE holders;
DROP TABLE macs;
DROP TABLE cables;
DROP INDEX runs_by_id;
DROP INDEX runs_by_uid;
DROP INDEX runs_by_name;
DROP INDEX runs_by_slot;
DROP INDEX runs_by_end;
DROP INDEX holdings_by_end;
DROP INDEX nodes_by_host;
DROP INDEX inventories_by_node;
DROP INDEX inventories_by_end;
ALTER INDEX runs_pkey RENAME TO runs_1_pkey;
ALTER INDEX nodes_pkey RENAME TO nodes_1_pkey;
ALTER TABLE runs RENAME TO runs_1;
ALTER TABLE holdings RENAME TO holdings_1;
ALTER TABLE nodes RENAME TO nodes_1;
ALTER TABLE inventories RENAME TO inventories_1;

CREATE TABLE estimated_size (bytes BIGINT NOT NULL, addresses BIGINT NOT NULL);
INSERT INTO estimated_size VALUES (0, 0);

CREATE TABLE sources (
	id BIGINT PRIMARY KEY, cluster TEXT COLLATE "C" NOT NULL, name TEXT COLLATE "C" NOT NULL, subject TEXT COLLATE "C" NOT NULL,
	began BIGINT NOT NULL, heard BIGINT NOT NULL, retired BIGINT NOT NULL, progress TEXT COLLATE "C" NOT NULL
);
CREATE TABLE coverage (source BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, PRIMARY KEY (source, until));

CREATE TABLE runs (
	id BIGINT PRIMARY KEY,
	cluster TEXT COLLATE "C" NOT NULL, run_id TEXT COLLATE "C" NOT NULL, uid TEXT COLLATE "C" NOT NULL, namespace TEXT COLLATE "C" NOT NULL, name TEXT COLLATE "C" NOT NULL, kind TEXT COLLATE "C" NOT NULL,
	queue TEXT COLLATE "C" NOT NULL, user_name TEXT COLLATE "C" NOT NULL, account TEXT COLLATE "C" NOT NULL, aliases TEXT COLLATE "C" NOT NULL,
	labels TEXT COLLATE "C" NOT NULL, tenant BOOLEAN NOT NULL,
	state TEXT COLLATE "C" NOT NULL, reason TEXT COLLATE "C" NOT NULL, started BIGINT NOT NULL, ended BIGINT NOT NULL, nodes BIGINT NOT NULL, nics BIGINT NOT NULL,
	described BIGINT NOT NULL, source BIGINT NOT NULL, number BIGINT NOT NULL, reports TEXT COLLATE "C" NOT NULL, from_events BOOLEAN NOT NULL,
	since BIGINT NOT NULL, until BIGINT NOT NULL, lower_name TEXT COLLATE "C" NOT NULL, slot BIGINT NOT NULL
);
CREATE UNIQUE INDEX runs_by_id ON runs (run_id, cluster);
CREATE INDEX runs_by_uid ON runs (uid) WHERE uid <> '';
CREATE INDEX runs_by_name ON runs (lower_name, cluster, namespace, since);
CREATE INDEX runs_by_slot ON runs (slot, since, until);
CREATE INDEX runs_by_end ON runs (until);
CREATE TABLE aliases (alias TEXT COLLATE "C" NOT NULL, run BIGINT NOT NULL, PRIMARY KEY (alias, run));
CREATE INDEX aliases_of_run ON aliases (run);

CREATE TABLE holdings (
	id BIGINT NOT NULL, run BIGINT NOT NULL, node BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, nic_count BIGINT NOT NULL,
	unconfirmed BIGINT NOT NULL, reported BIGINT NOT NULL, source BIGINT NOT NULL, number BIGINT NOT NULL, slot BIGINT NOT NULL,
	start_unseen BOOLEAN NOT NULL, end_unseen BOOLEAN NOT NULL, pod TEXT COLLATE "C" NOT NULL, holder TEXT COLLATE "C" NOT NULL,
	pod_ip TEXT COLLATE "C" NOT NULL, ip_bits BIGINT NOT NULL, nics BYTEA NOT NULL
);
-- Each holding is written twice, when it begins and when it ends. By default, a fifth of the table could be dead rows.
ALTER TABLE holdings SET (autovacuum_vacuum_scale_factor = 0.02);
CREATE UNIQUE INDEX holdings_by_id ON holdings (id);
-- SQLite's has more columns. Here a dead row leaves a gap that no later run fills, and equal keys share one entry.
CREATE INDEX holdings_of_run ON holdings (run, until);
CREATE INDEX holdings_by_node ON holdings (slot, node, until, since, run);
CREATE INDEX holdings_by_end ON holdings (until) WHERE until < 9223372036854775807;
CREATE INDEX holdings_by_pod ON holdings (pod) WHERE pod <> '';

CREATE TABLE nodes (
	id BIGINT PRIMARY KEY, cluster TEXT COLLATE "C" NOT NULL, name TEXT COLLATE "C" NOT NULL, first_report BIGINT NOT NULL,
	host TEXT COLLATE "C" NOT NULL, reports TEXT COLLATE "C" NOT NULL, source BIGINT NOT NULL, number BIGINT NOT NULL
);
CREATE INDEX nodes_by_host ON nodes (host);

CREATE TABLE inventories (
	node BIGINT NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL, uncabled BIGINT NOT NULL, nics BYTEA NOT NULL, ports BYTEA NOT NULL
);
CREATE UNIQUE INDEX inventories_by_node ON inventories (node, until);
CREATE INDEX inventories_by_end ON inventories (until);
CREATE INDEX inventories_uncabled ON inventories (until, since, uncabled, node) WHERE uncabled > 0;

CREATE TABLE addresses (
	kind BIGINT NOT NULL, address BIGINT NOT NULL, node BIGINT NOT NULL, uses BIGINT NOT NULL, PRIMARY KEY (kind, address, node)
);
CREATE TABLE cables (
	host TEXT COLLATE "C" NOT NULL, id BIGINT NOT NULL,
	switch TEXT COLLATE "C" NOT NULL, chassis TEXT COLLATE "C" NOT NULL, port TEXT COLLATE "C" NOT NULL, alias TEXT COLLATE "C" NOT NULL,
	node BIGINT NOT NULL, nic TEXT COLLATE "C" NOT NULL, planned BOOLEAN NOT NULL, uses BIGINT NOT NULL, present BIGINT NOT NULL,
	PRIMARY KEY (host, id)
);

-- The health of ports has a budget of its own. One row: about what its tables take, and the time by which some of it has been removed.
CREATE TABLE health_budget (bytes BIGINT NOT NULL, removed_until BIGINT NOT NULL);
INSERT INTO health_budget VALUES (0, 0);
-- Each node's newest report. reported is the report's own time, and received that of its record.
CREATE TABLE health_reports (node BIGINT PRIMARY KEY, reported BIGINT NOT NULL, received BIGINT NOT NULL, stopped BOOLEAN NOT NULL);
-- A period that is open lasts until its node's newest report.
CREATE TABLE port_periods (
	node BIGINT NOT NULL, port TEXT COLLATE "C" NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL,
	rdma_only BOOLEAN NOT NULL, problem TEXT COLLATE "C" NOT NULL, lacks TEXT COLLATE "C" NOT NULL
);
CREATE INDEX port_periods_by_node ON port_periods (node, until);
CREATE INDEX port_periods_by_end ON port_periods (until);
-- seen is when the trouble was last seen. An episode is open for a while longer.
CREATE TABLE episodes (
	node BIGINT NOT NULL, port TEXT COLLATE "C" NOT NULL, since BIGINT NOT NULL, until BIGINT NOT NULL,
	kind TEXT COLLATE "C" NOT NULL, seen BIGINT NOT NULL, counter TEXT COLLATE "C" NOT NULL, amount BIGINT NOT NULL, threshold BIGINT NOT NULL
);
CREATE INDEX episodes_by_node ON episodes (node, until);
CREATE INDEX episodes_by_end ON episodes (until);
