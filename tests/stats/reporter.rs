use std::cell::RefCell;
use std::sync::Once;

use fanout::stats::{Gauge, Layout, Reporter, Snapshot};
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::cases::{breaching_frame, calm_frame};

thread_local! {
    static LINES: RefCell<Vec<(Level, String)>> = const { RefCell::new(Vec::new()) };
}

/// Keeps each thread's lines apart, since tests run in parallel.
struct ThreadLog;

impl Log for ThreadLog {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "fanout::stats"
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            LINES.with_borrow_mut(|lines| lines.push((record.level(), record.args().to_string())));
        }
    }

    fn flush(&self) {}
}

fn logged(reporter: &mut Reporter, snapshot: &Snapshot) -> Vec<(Level, String)> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&ThreadLog).unwrap();
        log::set_max_level(LevelFilter::Trace);
    });
    assert_eq!(reporter.report(snapshot), snapshot.findings());
    LINES.take()
}

fn warnings(reporter: &mut Reporter, snapshot: &Snapshot) -> usize {
    let lines = logged(reporter, snapshot);
    lines
        .iter()
        .filter(|(level, _)| *level == Level::Warn)
        .count()
}

#[test]
fn the_summary_goes_to_trace_and_each_finding_to_warn() {
    let snapshot = breaching_frame();
    let mut expected = vec![(Level::Trace, snapshot.summary())];
    let findings = snapshot.findings();
    expected.extend(
        findings
            .iter()
            .map(|finding| (Level::Warn, format!("demo: {finding}"))),
    );
    assert_eq!(logged(&mut Reporter::new(), &snapshot), expected);
}

#[test]
fn a_finding_is_logged_again_only_after_600_reports() {
    let (mut reporter, snapshot) = (Reporter::new(), breaching_frame());
    let noisy = (0..1300).filter(|_| warnings(&mut reporter, &snapshot) > 0);
    assert_eq!(Vec::from_iter(noisy), [0, 600, 1200]);
}

#[test]
fn reports_without_the_finding_count_towards_the_600() {
    let (mut reporter, calm) = (Reporter::new(), calm_frame());
    assert_eq!(warnings(&mut reporter, &breaching_frame()), 3);
    for _ in 0..598 {
        assert_eq!(warnings(&mut reporter, &calm), 0);
    }
    assert_eq!(warnings(&mut reporter, &breaching_frame()), 0);
    assert_eq!(warnings(&mut reporter, &breaching_frame()), 3);
}

#[test]
fn another_kind_or_index_is_logged_at_once() {
    let layout = Layout::new("l", [], [Gauge::new("g", 4), Gauge::new("h", 4)]).unwrap();
    let mut reporter = Reporter::new();
    let counts = [[3, 0], [4, 0], [5, 0], [6, 5], [3, 6]].map(|peaks| {
        warnings(
            &mut reporter,
            &Snapshot::new(layout.clone(), [], peaks).unwrap(),
        )
    });
    assert_eq!(counts, [1, 0, 1, 1, 0]);
}
