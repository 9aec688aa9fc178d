use std::fmt::Write;

use fanout::graph::Report;

use crate::support::{Example, random_numbers, real_data};

const SIDE: usize = 80;
const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n";
const WHOLE: &str = "surface in the picture: 100.00%";

fn xray() -> Example {
    Example::new(env!("CARGO_BIN_EXE_xray"))
}

/// The picture of a mesh, all of whose surface must arrive in it.
#[track_caller]
fn picture_of(mesh: impl AsRef<[u8]>) -> Vec<[u8; 4]> {
    let (xray, side) = (xray().with_file("mesh.obj", mesh), SIDE.to_string());
    let printed = xray.prints(&["mesh.obj", "--width", &side, "--height", &side]);
    assert!(printed.contains(WHOLE), "{printed}");
    xray.pixels("xray.png")
}

/// The top left pixel is always background.
fn lit_pixels(picture: &[[u8; 4]]) -> usize {
    picture.iter().filter(|&pixel| *pixel != picture[0]).count()
}

#[track_caller]
fn assert_alike(one: &[[u8; 4]], other: &[[u8; 4]]) {
    let differences = one
        .as_flattened()
        .iter()
        .zip(other.as_flattened())
        .map(|(one, other)| one.abs_diff(*other));
    let greatest = differences.max().unwrap();
    assert!(greatest <= 2, "a channel differs by {greatest}");
}

/// The unit square as a grid of quads.
fn tiled_square(columns: usize, rows: usize) -> String {
    let mut mesh = String::new();
    for row in 0..=rows {
        for column in 0..=columns {
            writeln!(
                mesh,
                "v {} {} 0",
                column as f64 / columns as f64,
                row as f64 / rows as f64
            )
            .unwrap();
            if row > 0 && column > 0 {
                writeln!(mesh, "f -1 -2 -{} -{}", columns + 3, columns + 2).unwrap();
            }
        }
    }
    mesh
}

#[test]
fn a_square_is_evenly_lit_however_it_is_cut_up() {
    let square = picture_of(SQUARE);
    // It fills 72 pixels each way, and the softening adds one on every side.
    assert_eq!(lit_pixels(&square), 74 * 74);
    let inside: Vec<_> = square
        .chunks(SIDE)
        .skip(5)
        .take(70)
        .flat_map(|row| &row[5..75])
        .copied()
        .collect();
    assert_alike(&inside, &vec![inside[0]; inside.len()]);

    for [columns, rows] in [[7, 5], [1, 700], [130, 130]] {
        assert_alike(&picture_of(tiled_square(columns, rows)), &square);
    }
}

#[test]
fn a_mesh_looks_the_same_wherever_it_lies_and_whatever_its_size() {
    let square = picture_of(SQUARE);
    let far_off = "v 1e9 1e9 1e9\nv 1000000001 1e9 1e9\nv 1000000001 1000000001 1e9\nv 1e9 1000000001 1e9\nf 1 2 3 4";
    let flat_on_the_floor = "v 0 0 0\nv 1 0 0\nv 1 0 1\nv 0 0 1\nf 1 2 3 4";
    let scaled = |size| {
        format!(
            "v -{size} -{size} 0\nv {size} -{size} 0\nv {size} {size} 0\nv -{size} {size} 0\nf 1 2 3 4"
        )
    };
    for mesh in [
        far_off,
        flat_on_the_floor,
        &scaled("1e-200"),
        &scaled("1e300"),
    ] {
        assert_alike(&picture_of(mesh), &square);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let saved = "\u{feff}v 0 0 0 1\r\n# made by hand\r\nmtllib gone.mtl\r\nv\t1 0 0 # right\r\nv 1 1 0 0.5 0.5 0.5\r\nvt 0\r\nvn 0 0 1\r\n\
                 g side\r\nf 1/1/1 2//1 \\\r\n -1/1 4\r\nv 0 1 0\r\nv 99 99 99\r\nl 1 5";
    assert_eq!(picture_of(saved), picture_of(SQUARE));
}

#[test]
fn a_concave_polygon_keeps_its_notch() {
    let corners = "v 0 0 0\nv 2 1 0\nv 0 2 0\nv 1 1 0\n";
    assert_alike(
        &picture_of(format!("{corners}f 1 2 3 4")),
        &picture_of(format!("{corners}f 1 2 4\nf 2 3 4")),
    );
}

#[test]
fn slivers_specks_and_faces_seen_edge_on_keep_their_area() {
    let mut random = random_numbers(1);
    let mut mesh = "v 0 0.5 0\nv 1 0.5 0\nv 0 0.5 0.1\nf -3 -2 -1\nv 0.5 0.5 0\nv 0.5 0.5 1\nv 0.50001 0.5 0\nf -3 -2 -1\n".to_owned();
    for index in 0..3000 {
        let [x, y, z] = [random(), random(), random()];
        let length = if index % 10 == 0 { 1.0 } else { 1e-4 };
        let [end_x, end_y] = [x + length * (random() - x), y + length * (random() - y)];
        writeln!(
            mesh,
            "v {x} {y} {z}\nv {end_x} {end_y} {z}\nv {} {y} {z}\nf -3 -2 -1",
            x + 1e-3
        )
        .unwrap();
    }
    assert!(lit_pixels(&picture_of(mesh)) > 3000);
}

#[test]
fn overdraw_beyond_one_batch_loses_nothing() {
    let layers = format!("{SQUARE}{}", "f 1 2 3 4\n".repeat(399));
    let xray = xray().with_file("mesh.obj", layers);
    let printed = xray.prints(&["mesh.obj", "--width", "80", "--height", "80"]);
    assert!(
        printed.contains("batches: 2") && printed.contains(WHOLE),
        "{printed}"
    );
    assert_eq!(lit_pixels(&xray.pixels("xray.png")), 74 * 74);
}

#[test]
fn the_default_shape_comes_with_statistics_a_diagram_and_a_trace() {
    let xray = xray();
    let printed = xray.prints(&[
        "--width", "96", "--height", "64", "--stats", "s.json", "--dot", "g.dot", "--trace",
        "t.json", "--out", "p.png",
    ]);
    assert!(
        ["device: ", "frame: ", WHOLE, "Split", "Plot"]
            .iter()
            .all(|part| printed.contains(part)),
        "{printed}"
    );
    assert!(lit_pixels(&xray.pixels("p.png")) > 96 * 64 / 4);

    let report: Report = serde_json::from_str(&xray.text("s.json")).unwrap();
    assert!(report.finished && report.findings.is_empty());
    assert!(report.statistics.node("Split").unwrap().deepest_recursion > 1);
    assert!(xray.text("g.dot").contains("<b>Plot</b>"));
    assert_eq!(
        xray.json("t.json")["traceEvents"].as_array().unwrap().len(),
        2 + report.times.len()
    );
}

#[test]
fn a_bad_mesh_gives_one_message_that_names_the_place() {
    xray().refuses(&["gone.obj"], "cannot read `gone.obj`");
    let corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
    for (ending, expected) in [
        ("", "`bad.obj` is not an OBJ mesh: it has no faces"),
        ("v 1 2", "bad.obj:4: a vertex needs three coordinates"),
        (
            "v 1,5 2 3",
            "bad.obj:4: expected a finite number such as -1.5, found \"1,5\"",
        ),
        ("v nan 2 3", "bad.obj:4: expected a finite number"),
        ("f 1 2", "bad.obj:4: a face needs three vertices"),
        ("f 0 1 2", "bad.obj:4: expected a vertex number"),
        ("f 1 2 -4", "bad.obj:4: expected a vertex number"),
        (
            "\nf 1 2 4",
            "bad.obj:5: the face uses vertex 4, and the file has 3",
        ),
        ("f 1 2 2", "the mesh has no surface"),
        ("f 1 1 1 1", "the mesh has no surface"),
    ] {
        xray()
            .with_file("bad.obj", format!("{corners}{ending}"))
            .refuses(&["bad.obj"], expected);
    }
}

#[test]
fn no_vulkan_driver_gives_one_message() {
    let xray = xray()
        .with_file("mesh.obj", SQUARE)
        .with_variable("FANOUT_VALIDATE", "0");
    let xray = xray
        .with_variable("VK_DRIVER_FILES", "none.json")
        .with_variable("VK_ICD_FILENAMES", "none.json");
    xray.refuses(&["mesh.obj"], "Vulkan");
}

#[test]
#[ignore = "long"]
fn the_largest_triangle_and_millions_of_tiny_ones_are_whole() {
    for mesh in [
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3".to_owned(),
        tiled_square(1100, 1000),
    ] {
        let printed = xray()
            .with_file("mesh.obj", mesh)
            .prints(&["mesh.obj", "--width", "2048", "--height", "2048"]);
        assert!(printed.contains(WHOLE), "{printed}");
    }
}

#[test]
#[ignore = "long"]
fn extreme_overdraw_is_whole_on_a_coarser_grid() {
    let layers = format!("{SQUARE}{}", "f 1 2 3 4\n".repeat(2300));
    let printed = xray().with_file("mesh.obj", layers).prints(&["mesh.obj"]);
    assert!(
        printed.contains("coarser") && printed.contains(WHOLE),
        "{printed}"
    );
}

#[test]
#[ignore = "long"]
fn real_data_bunny_is_whole() {
    let printed = xray().prints(&[&real_data("stanford-bunny.obj")]);
    assert!(
        printed.contains("triangles: 69451") && printed.contains(WHOLE),
        "{printed}"
    );
}
