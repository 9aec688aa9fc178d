//! Finding includes, and the limits on them.

use fanout::compile::{
    self, CompileError, Compiler, MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_SOURCE_BYTES,
};

use crate::{Folder, workgroup_size};

fn including(
    files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<fanout::Shader, CompileError> {
    let add = |compiler: Compiler, (name, text): (_, _)| {
        compiler.include_text(AsRef::as_ref(&name), AsRef::as_ref(&text))
    };
    files
        .into_iter()
        .fold(Compiler::new(), add)
        .source("root", "#include \"0\"\nvoid main() {}")
}

#[test]
fn paths_may_hold_spaces_backslashes_and_any_script() {
    let folder = Folder::new("paths");
    folder.write(
        "공용 파일/a b.glsl",
        "#include \"..\\共有\\size.glsl\"\n#pragma kernel K size(SIZE)",
    );
    folder.write("共有/size.glsl", "#define SIZE 7");
    let path = folder.write(
        "my kernel.comp",
        "#include \"공용 파일//a b.glsl\" // why\nvoid K() {}",
    );
    let shader = compile::file(path).unwrap();
    assert_eq!(shader.name(), "my kernel.comp");
    assert_eq!(workgroup_size(shader.entries()[0].interface()), [7, 1, 1]);
}

#[test]
fn a_mistake_in_an_include_points_into_it() {
    let folder = Folder::new("inner");
    for mistake in [
        "float x = oops;",
        "#pragma kernel 5",
        "#include <gone>",
        "#error stop",
    ] {
        let inner = folder.write("inner.glsl", format!("#pragma once\n\n{mistake}"));
        let error =
            compile::file(folder.write("a.comp", "#include \"inner.glsl\"\nvoid main() {}"))
                .unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with(&format!("{}:3: ", inner.display())),
            "{error}"
        );
    }
}

#[test]
fn pragma_once_knows_a_file_by_any_path() {
    let folder = Folder::new("once");
    folder.write("lib/f.glsl", "#pragma once\nvoid f() {}");
    let text = "#include \"lib/f.glsl\"\n#include \"lib/../lib/f.glsl\"\nvoid main() { f(); }";
    assert_eq!(
        compile::file(folder.write("a.comp", text))
            .unwrap()
            .entries()
            .len(),
        1
    );
}

#[test]
fn an_include_loop_is_named_unless_a_guard_ends_it() {
    let files = |guard| {
        [
            ("0", format!("{guard}\n#include \"1\"\n#include \"1\"")),
            ("1", "#include \"0\"".into()),
        ]
    };
    let error = including(files("")).unwrap_err();
    assert!(
        matches!(&error, CompileError::IncludeLoop { files } if files == &["0", "1", "0"]),
        "{error}"
    );
    including(files("#pragma once")).unwrap();
}

#[test]
fn sources_past_a_limit_are_refused() {
    let chain = |length: usize, times: usize| {
        (0..length).map(move |index| {
            let times = if index + 1 == length { 0 } else { times };
            (
                index.to_string(),
                format!("#include \"{}\"\n", index + 1).repeat(times),
            )
        })
    };
    including(chain(MAX_INCLUDE_DEPTH, 1)).unwrap();
    let blank = " ".repeat(MAX_SOURCE_BYTES + 1);
    let often = "#include \"1\"\n".repeat(65);
    for (result, expected) in [
        (
            including(chain(MAX_INCLUDE_DEPTH + 1, 1)),
            MAX_INCLUDE_DEPTH,
        ),
        (including(chain(40, 2)), MAX_INCLUDES),
        (compile::source("huge", &blank), MAX_SOURCE_BYTES),
        (
            including([("0", &*often), ("1", &blank[..MAX_SOURCE_BYTES / 64])]),
            MAX_SOURCE_BYTES,
        ),
    ] {
        let error = result.unwrap_err();
        assert!(
            matches!(error, CompileError::TooLarge { limit, .. } if limit == expected),
            "{error}"
        );
    }
}

#[test]
fn a_missing_file_is_named() {
    let error = compile::file("no such folder/a.comp").unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("cannot read `no such folder/a.comp`"),
        "{error}"
    );
}
