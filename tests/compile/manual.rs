//! The code in `docs/` compiles.

use std::fs;
use std::path::Path;

/// What completes a GLSL block that is only a part of a file, by a word in that block.
const SURROUNDINGS: [(&str, &str, &str); 4] = [
    (
        "Refine",
        "struct Pixel { uvec2 position; };\nbool is_edge(uvec2 position) { return position.x == 0; }",
        "#pragma node Refine thread\nvoid Refine(Pixel pixel) {}",
    ),
    (
        "Wood",
        "#pragma node Classify thread entry",
        "void Classify(uint n) { fanout_send(Shade, n); }\nvoid Wood() {}\nvoid Metal() {}",
    ),
    ("Splat", "#pragma kernel Splat size(1)", ""),
    (
        "FANOUT_STATS_BINDING",
        "#pragma kernel Count size(1)",
        "void Count() { stats_launch(0); }",
    ),
];

/// The name and the text of each file with this extension in a folder of the crate.
fn files(folder: &str, extension: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    paths
        .filter(|entry| entry.path().extension() == Some(extension.as_ref()))
        .map(|entry| {
            let name = entry.file_name().into_string().unwrap();
            (name, fs::read_to_string(entry.path()).unwrap())
        })
        .collect()
}

/// The language and the code of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.split_once('\n'))
}

#[test]
fn every_glsl_block_compiles() {
    let mut compiled = 0;
    for (name, page) in files("docs", "md") {
        for (_, code) in blocks(&page).filter(|(language, _)| language.trim() == "glsl") {
            let surroundings = SURROUNDINGS.iter().find(|(word, ..)| code.contains(word));
            let (_, before, after) = surroundings.unwrap_or(&("", "", ""));
            let text = format!("{before}\n{code}{after}\n");
            fanout::compile::source(&name, &text).unwrap_or_else(|error| panic!("{error}"));
            compiled += 1;
        }
    }
    assert!(compiled > SURROUNDINGS.len());
}

#[test]
fn every_rust_block_is_a_doctest() {
    let roots = ["src", "src/gpu", "src/graph", "src/histogram", "src/stats"];
    let sources: Vec<_> = roots.iter().flat_map(|root| files(root, "rs")).collect();
    for (name, page) in files("docs", "md") {
        let inclusion = format!("docs/{name}\")]");
        let is_included = sources.iter().any(|(_, text)| text.contains(&inclusion));
        for (language, _) in blocks(&page).filter(|(language, _)| language.starts_with("rust")) {
            assert!(is_included && !language.contains("ignore"), "{name}");
        }
    }
}
