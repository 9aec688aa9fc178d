//! Per-node counters, gauges and findings.
