//! A report's times in Chrome's trace event format.

use std::time::Duration;

use serde_json::{Value, json};

use crate::graph::Report;

impl Report {
    /// The [`times`](Self::times) as a Chrome trace in JSON, which Perfetto opens: one slice for each
    /// stage, on a track with the graph's name. There are no slices unless [`Timing`](crate::graph::Timing) was on.
    pub fn chrome_trace(&self) -> String {
        let track = [("process_name", "GPU"), ("thread_name", self.statistics.layout().name())]
            .map(|(what, name)| json!({ "ph": "M", "pid": 1, "tid": 1, "name": what, "args": { "name": name } }));
        let slices = self.times.iter().map(|time| {
            json!({
                "ph": "X",
                "pid": 1,
                "tid": 1,
                "name": time.name,
                "cat": if time.nodes.is_empty() { "scheduler" } else { "nodes" },
                "ts": microseconds(time.start),
                "dur": microseconds(time.duration),
                "args": { "nodes": time.nodes },
            })
        });
        let events: Value = track.into_iter().chain(slices).collect();
        json!({ "displayTimeUnit": "ns", "traceEvents": events }).to_string()
    }
}

fn microseconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1000.0
}
