//! GLSL compiles the same however it was saved.

use fanout::compile::{self, CompileError};
use fanout::shader::Entry;

use crate::{Folder, mistake, shader};

const CLEAN: &str = "#version 450
#define TWICE(n) \\
    ((n) * 2)
buffer Numbers { uint numbers[]; };
// NOTE
#pragma kernel Fill size(TWICE(4))
void Fill() { numbers[0] = TWICE(3); }
";

fn entries_of(test: &str, bytes: &[u8]) -> Result<Vec<Entry>, CompileError> {
    let folder = Folder::new(test);
    Ok(compile::file(folder.write("a.comp", bytes))?
        .entries()
        .to_vec())
}

fn with_note(note: &[u8]) -> Vec<u8> {
    let (before, after) = CLEAN.split_once("// NOTE").unwrap();
    [before.as_bytes(), note, after.as_bytes()].concat()
}

#[test]
fn every_saved_form_gives_the_same_spirv() {
    let clean = shader(CLEAN);
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        format!("\n/* A licence\n © 2020 */\n\n{CLEAN}"),
        CLEAN.replace(' ', "\t"),
        CLEAN.replace(' ', "\u{a0}"),
        CLEAN.replace(' ', "\u{3000}"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace("#version 450", ""),
        CLEAN.replace(
            "#pragma kernel Fill size",
            "  #  pragma  kernel /* why\n */ Fill \\\n size ",
        ),
        CLEAN.replace("(4))", "(4)) // size(1)"),
    ];
    let notes = [
        "// 数を埋める。숫자를 채운다.".as_bytes(),
        b"// caf\xe9 in Latin-1, \x93\xfa\x96\x7b in Shift JIS",
        b"// #pragma kernel Other",
        b"/*\n#pragma kernel Other\n*/",
        b"// goes on \\\n#pragma kernel Other",
        b"// a /* that opens nothing, and a \" too",
        "#if 0\n#pragma kernel Other define(\nここは未使用\n#include \"gone\"\n#endif".as_bytes(),
        b"#pragma message \"for another compiler\"",
        "#pragma region 計算".as_bytes(),
        b"\x0c",
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain(notes.map(with_note))
    {
        let form = String::from_utf8_lossy(&bytes);
        let entries = entries_of("forms", &bytes).unwrap_or_else(|error| panic!("{error}\n{form}"));
        assert!(entries == clean.entries(), "{form}");
    }
}

#[test]
fn a_graph_is_the_same_from_a_windows_editor() {
    let clean = include_str!("../outside/shaders/sum.comp")
        .replace("#include \"../scale.glsl\"", "#define SCALE 1");
    let saved = format!("\u{feff}{clean}\n// 끝 #pragma node Other thread");
    let saved = saved.replace("    ", "\t").replace('\n', "\r\n");
    assert!(shader(&saved) == shader(&clean));
}

#[test]
fn lines_are_counted_the_same_with_any_line_ending() {
    for ending in ["\n", "\r\n", "\r"] {
        let text = CLEAN.replace("TWICE(3)", "oops").replace('\n', ending);
        assert_eq!(mistake(&text).line, Some(7));
    }
}

#[test]
fn forms_that_cannot_be_read_safely_name_the_cause() {
    let utf16 = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (bytes, words) in [
        (utf16, "UTF-16"),
        (with_note(b"// \x95\x5c"), ":5: this file is not UTF-8"),
        (
            with_note("#define \u{200b}FAST".as_bytes()),
            ":5: the character '\\u{200b}' (U+200B)",
        ),
        (
            with_note("uint x = 1\u{ff1b}".as_bytes()),
            ":5: the character '；' (U+FF1B)",
        ),
    ] {
        let error = entries_of("unsafe forms", &bytes).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
