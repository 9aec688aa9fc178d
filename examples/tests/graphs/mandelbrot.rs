use fanout::graph::Report;

use crate::support::Example;

/// The graph's report, and the pixels in which its picture differs from that of brute force.
fn compare(view: &[&str]) -> (Report, usize) {
    let mandelbrot = Example::new(env!("CARGO_BIN_EXE_mandelbrot"));
    mandelbrot.prints(&[view, &["--out", "graph.png", "--stats", "report.json"]].concat());
    mandelbrot.prints(&[view, &["--out", "brute.png", "--brute-force"]].concat());
    let (graph, brute) = (
        mandelbrot.pixels("graph.png"),
        mandelbrot.pixels("brute.png"),
    );
    assert!(
        brute.iter().any(|&pixel| pixel != brute[0]),
        "the view shows nothing"
    );
    let differences = graph
        .iter()
        .zip(&brute)
        .filter(|(graph, brute)| graph != brute)
        .count();
    (
        serde_json::from_str(&mandelbrot.text("report.json")).unwrap(),
        differences,
    )
}

#[test]
fn subdivision_gives_the_picture_of_brute_force() {
    let (report, differences) =
        compare(&["--width", "301", "--height", "203", "--iterations", "64"]);
    // A filament can pass between two pixels of a border, and is then painted over.
    assert!(differences <= 3, "{differences} pixels differ");
    for (node, counters) in report.statistics.nodes() {
        assert!(counters.launches > 0, "{} never ran", node.name);
    }
    assert_eq!(
        report.statistics.node("Border").unwrap().deepest_recursion,
        4
    );
}

#[test]
fn a_set_that_lies_within_one_square_is_not_painted_over() {
    let (_, differences) = compare(&[
        "--width",
        "128",
        "--height",
        "128",
        "--span",
        "80",
        "--iterations",
        "64",
    ]);
    assert_eq!(differences, 0);
}
