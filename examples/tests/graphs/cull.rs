use fanout::graph::Report;

use crate::support::{Example, random_numbers};

const YAW: f64 = 40.0;
const FIELD_OF_VIEW: f64 = 100.0;
const FAR: f64 = 90.0;

fn cull() -> Example {
    Example::new(env!("CARGO_BIN_EXE_cull"))
}

/// How far a sphere reaches inside the plane of the frustum that it is most outside of.
fn reach([x, y, z, radius]: [f64; 4]) -> f64 {
    let (sine, cosine) = YAW.to_radians().sin_cos();
    let (right, ahead) = (x * cosine - z * sine, -x * sine - z * cosine);
    let (sine, cosine) = (FIELD_OF_VIEW / 2.0).to_radians().sin_cos();
    (ahead * sine - right.abs().max(y.abs()) * cosine)
        .min(ahead - 0.1)
        .min(FAR - ahead)
        + radius
}

#[test]
fn the_draw_list_holds_exactly_the_objects_that_testing_each_one_finds() {
    let mut random = random_numbers(3);
    let spheres = std::iter::repeat_with(|| {
        [
            200.0 * random() - 100.0,
            60.0 * random() - 30.0,
            200.0 * random() - 100.0,
            2.0 * random(),
        ]
    });
    // Rounding could put a sphere that only just touches a plane on either side of it.
    let spheres: Vec<_> = spheres
        .filter(|&sphere| reach(sphere).abs() > 1e-3)
        .take(20_000)
        .collect();
    let scene: String = spheres
        .iter()
        .map(|[x, y, z, radius]| format!("{x} {y} {z} {radius}\n"))
        .collect();
    let visible = spheres
        .iter()
        .enumerate()
        .filter(|(_, sphere)| reach(**sphere) > 0.0);
    let expected: String = visible
        .map(|(instance, _)| format!("36 1 0 0 {instance}\n"))
        .collect();

    let cull = cull().with_file("scene.txt", scene);
    let [yaw, field_of_view, far] = [YAW, FIELD_OF_VIEW, FAR].map(|value| value.to_string());
    cull.prints(&[
        "scene.txt",
        "--yaw",
        &yaw,
        "--field-of-view",
        &field_of_view,
        "--far",
        &far,
        "--out",
        "draws.txt",
        "--stats",
        "report.json",
    ]);
    assert!(cull.text("draws.txt") == expected, "the lists differ");

    let report: Report = serde_json::from_str(&cull.text("report.json")).unwrap();
    let launches = |node| report.statistics.node(node).unwrap().launches;
    assert!(launches("DrawAll") > 0);
    assert!(
        (1..spheres.len() as u64 / 32 / 2).contains(&launches("TestEach")),
        "most leaves need no tests"
    );
}

#[test]
fn a_scene_behind_the_camera_draws_nothing() {
    let printed = cull()
        .with_file("scene.txt", "0 0 5 1")
        .prints(&["scene.txt", "--yaw", "0"]);
    assert!(printed.contains("drawing 0 of 1 objects"), "{printed}");
}

#[test]
fn a_bad_scene_gives_one_message_that_names_the_line() {
    for (scene, expected) in [
        ("1 2 3", "scene.txt:1: expected a sphere"),
        ("\n1 2 3 -1", "scene.txt:2:"),
        ("nan 2 3 1", "scene.txt:1:"),
        ("", "has 0 spheres"),
    ] {
        cull()
            .with_file("scene.txt", scene)
            .refuses(&["scene.txt"], expected);
    }
}
