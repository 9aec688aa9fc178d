//! The examples `density` and `exposure`.

#![allow(clippy::unwrap_used)]

mod support;

use support::{Example, real_data};

const PLACES: &str =
    "name,x,y,size\na,0,0,1.5\nb,-1.5,2,2\n\"c, d\",1.5,2,4\ne,NaN,1,8\nf,1,1.75,16\n";
const COUNTS: &str = "0,1,0\n1,0,2\n";
const BIN_PLACES: [&str; 10] = [
    "in.csv", "--x", "x", "--y", "y", "--bins", "3", "2", "--counts", "out.csv",
];

fn density(contents: impl AsRef<[u8]>) -> Example {
    Example::new(env!("CARGO_BIN_EXE_density")).with_file("in.csv", contents)
}

#[test]
fn density_writes_counts_lowest_row_first_and_a_picture_with_y_up() {
    let example = density(PLACES);
    let printed = example.prints(&[&BIN_PLACES[..], &["--out", "out.png"]].concat());
    assert!(
        printed
            .contains("x from -1.5 to 1.5, y from 0.0 to 2.0\n5 rows: 4 binned, 0 outside, 1 NaN"),
        "{printed}"
    );
    assert_eq!(example.text("out.csv"), COUNTS);
    let is_lit = Vec::from_iter(example.pixels("out.png").iter().map(|pixel| pixel[0] > 0));
    assert_eq!(is_lit, [true, false, true, false, true, false]);

    let printed = example.prints(
        &[
            &BIN_PLACES[..],
            &["--range", "-1e0", "1", "-2", "2", "--weight", "size"],
        ]
        .concat(),
    );
    assert!(
        printed.contains("2 binned, 2 outside, 1 NaN\nweight: 17.5 binned"),
        "{printed}"
    );
    assert_eq!(example.text("out.csv"), "0,0,0\n0,1,1\n");
}

#[test]
fn density_reads_a_file_as_a_spreadsheet_saves_it() {
    let text = "\u{feff}Places;;\r\n\r\n X ;Y;\r\n0;0;\r\n−1,5;2;\r\n;;\r\n1,5;2;\r\n\"1\";1,75";
    let example = density(Vec::from_iter(
        text.encode_utf16().flat_map(u16::to_le_bytes),
    ));
    example.refuses(&BIN_PLACES, "in.csv:5: the column \"x\" holds \"−1,5\"");
    example.prints(&[&BIN_PLACES[..], &["--decimal-comma"]].concat());
    assert_eq!(example.text("out.csv"), COUNTS);
}

#[test]
fn density_names_the_line_and_the_cause() {
    for (contents, message) in [
        ("", "in.csv: the file is empty"),
        (
            "x,z\n1,2\n",
            "no column is named \"y\"; the header seems to be \"x, z\"",
        ),
        ("x,y,y\n", "several columns are named \"y\""),
        (
            "x,y\r1,2\r\r3,four",
            "in.csv:4: the column \"y\" holds \"four\"",
        ),
        ("x,y\n1,\n", "in.csv:2: the column \"y\" is empty"),
        (
            "x,y\n1,5,2\n",
            "in.csv:2: the header has 2 fields, but this row has 3",
        ),
        (
            "name,x,y\na,1,2\nTotal,1,2\n",
            "in.csv:3: the last row seems to hold totals",
        ),
        ("x,y\n1e39,2\n", "too large for an f32"),
        (
            "x,y,note\n1,2,\"open\n3,4,b\n",
            "in.csv:2: a quote is opened and never closed",
        ),
    ] {
        density(contents).refuses(&BIN_PLACES, message);
    }
}

/// The sum is of each count times its cell's number, as exact arithmetic gives them.
#[test]
#[ignore = "long"]
fn real_data_of_the_world_s_cities_gives_the_same_counts_on_every_device() {
    let (example, path) = (density(""), real_data("world_cities.csv"));
    example.prints(&[
        &path, "--x", "lon", "--y", "lat", "--bins", "1024", "512", "--counts", "out.csv",
    ]);
    let counts = Vec::from_iter(
        example
            .text("out.csv")
            .split_terminator([',', '\n'])
            .map(|count| count.parse::<u64>().unwrap()),
    );
    let moment: u64 = (0..).zip(&counts).map(|(cell, count)| cell * count).sum();
    assert_eq!(
        (counts.iter().sum::<u64>(), moment),
        (135_233, 50_298_076_999)
    );
}

#[test]
fn exposure_brings_a_dark_and_a_bright_image_to_middle_grey() {
    for (exponent, metered) in [(120, "-8.44"), (140, "11.56")] {
        let file = [
            &b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 2\n"[..],
            &[189, 189, 189, exponent].repeat(4),
        ]
        .concat();
        let example = Example::new(env!("CARGO_BIN_EXE_exposure")).with_file("in.hdr", file);
        let printed = example.prints(&["in.hdr"]);
        assert!(printed.contains(metered), "{printed}");
        assert!(
            example
                .pixels("exposure.png")
                .iter()
                .all(|pixel| pixel[0].abs_diff(118) <= 1)
        );
        example.refuses(&["exposure.png"], "as a Radiance file");
    }
}
