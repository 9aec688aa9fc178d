//! `#pragma kernel`, binding numbers and error positions.

use fanout::compile::{CompileError, Compiler};

use crate::{binding_names, interface, mistake, shader, workgroup_size};

#[test]
fn each_kernel_has_its_own_size_and_only_its_own_resources() {
    let shader = shader(
        "#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #pragma kernel Fill size(8, 4)
        #pragma kernel Sum size(32)
        buffer A { uint a[]; };
        buffer B { uint b[]; };
        shared uint tile[gl_WorkGroupSize.x];
        void Fill() { a[0] = 1; }
        void Sum() { tile[0] = subgroupAdd(1); barrier(); b[0] = tile[1]; }",
    );
    let [fill, sum] = ["Fill", "Sum"].map(|name| shader.entry(name).unwrap().interface());
    assert_eq!([fill, sum].map(workgroup_size), [[8, 4, 1], [32, 1, 1]]);
    assert_eq!([fill, sum].map(binding_names), [["a"], ["b"]]);
    assert_eq!(fill.unused_names, ["B", "b"]);
    assert_eq!(
        [fill, sum].map(|kernel| kernel.shared_bytes.default_value()),
        [0, 128]
    );
    assert_eq!(
        [fill, sum].map(|kernel| kernel.has_control_barrier),
        [false, true]
    );
    let arithmetic = fanout::shader::Capability::GroupNonUniformArithmetic;
    assert_eq!(
        [fill, sum].map(|kernel| kernel.capabilities().any(|found| found == arithmetic)),
        [false, true]
    );
}

#[test]
fn a_size_may_be_an_expression_over_macros() {
    for (expression, value) in [
        ("TWICE(WIDE)", 16),
        ("1 + 2 * 3", 7),
        ("(1 + 2) * 3", 9),
        ("1 << 2 + 1", 8),
        ("0x10u | 010", 24),
        ("20 - 4 - 3", 13),
        ("uint(WIDE) / 3 - -1", 3),
    ] {
        let text = format!(
            "#define WIDE 8u\n#define TWICE(n) ((n) * 2)\n#pragma kernel K size({expression})\nvoid K() {{}}"
        );
        assert_eq!(workgroup_size(&interface(&text))[0], value, "{expression}");
    }
}

#[test]
fn one_function_makes_several_kernels_through_defines() {
    let shader = shader(
        "#ifndef WORDS
        #define WORDS 1
        #endif
        #pragma kernel Small function(Work)
        #pragma kernel Large function(Work) define(WORDS = max(4, 8)) size(2) define(EXTRA)
        shared uint words[WORDS
        #if EXTRA
            + 1
        #endif
        ];
        void Work() { words[0] = 1; }",
    );
    let bytes = |name| {
        shader
            .entry(name)
            .unwrap()
            .interface()
            .shared_bytes
            .default_value()
    };
    assert_eq!(["Small", "Large"].map(bytes), [4, 36]);
}

#[test]
fn the_compilers_defines_reach_pragmas_and_are_checked() {
    let text = "#version 450\n#pragma kernel K size(N)\nvoid K() {}";
    let shader = Compiler::new()
        .define("N", 2)
        .define("N", 5)
        .source("k", text)
        .unwrap();
    assert_eq!(workgroup_size(shader.entries()[0].interface()), [5, 1, 1]);
    for (name, value) in [("2N", "1"), ("", "1"), ("N", "1\n#error"), ("N", "\0")] {
        let error = Compiler::new()
            .define(name, value)
            .source("k", text)
            .unwrap_err();
        assert!(
            matches!(error, CompileError::InvalidDefine { .. }),
            "{error}"
        );
    }
}

#[test]
fn binding_numbers_that_are_left_out_never_clash() {
    let interface = interface(
        "const bool NEVER = false;
        buffer A { uint a[]; };
        layout(binding = 0) buffer B { uint b[]; };
        layout(binding = 1) buffer Unused { uint unused[]; };
        layout(r32ui) uniform uimage2D picture;
        layout(binding = 3) uniform usampler2D lookup;
        layout(set = 1) uniform U { uint u; };
        void main() {
            a[0] = b[0] + u + texelFetch(lookup, ivec2(0), 0).x;
            if (NEVER) { imageStore(picture, ivec2(0), uvec4(0)); }
        }",
    );
    let numbers: Vec<_> = interface
        .bindings
        .iter()
        .map(|found| (found.name(), found.set, found.binding))
        .collect();
    assert_eq!(
        numbers,
        [
            ("b", 0, 0),
            ("a", 0, 2),
            ("lookup", 0, 3),
            ("picture", 0, 4),
            ("U", 1, 0)
        ]
    );
}

#[test]
fn names_survive_and_the_source_text_does_not() {
    let shader = shader("buffer A { uint telling_name; };\nvoid main() { telling_name = 12345; }");
    let text = String::from_utf8_lossy(bytemuck::cast_slice(shader.entries()[0].spirv()));
    assert!(text.contains("telling_name"));
    assert!(!text.contains("12345"));
}

#[test]
fn a_mistake_points_at_its_line() {
    for (text, line, words) in [
        (
            "#version 450\n\nvoid main() {\n  oops = 1;\n}",
            4,
            "'oops' : undeclared",
        ),
        ("/* two\nlines */ void main() { oops; }", 2, "oops"),
        (
            "#define A \\\n 1\n#pragma kernel K size(4)\nvoid K() { oops; }",
            4,
            "oops",
        ),
        (
            "#include <fanout/counters.glsl>\n\nvoid main() { oops; }",
            3,
            "oops",
        ),
        ("\n#include \"gone.glsl\"\nvoid main() {}", 2, "gone.glsl"),
        ("\n#pragma kernel Gone\nvoid K() {}", 2, "Gone"),
        ("#pragma kernel\n", 1, "the kernel's name"),
        ("#pragma kernel K sise(4)\n", 1, "found `sise`"),
        ("#pragma kernel K size(4) size(4)\n", 1, "twice"),
        ("#pragma kernel K size(1, 2, 3, 4)\n", 1, "expected `)`"),
        ("#pragma kernel K size(0)\n", 1, "at least 1"),
        ("#pragma kernel K size(1 - 2)\n", 1, "-1 is not between"),
        ("#pragma kernel K size(1 / 0)\n", 1, "1 / 0"),
        (
            "const uint N = 4;\n#pragma kernel K size(N)\n",
            2,
            "`N` is not a number",
        ),
        (
            "#pragma kernel K define(A = 1, B = 2)\n",
            1,
            "one for each macro",
        ),
        (
            "#pragma kernel K\n\n#pragma kernel K\n",
            3,
            "already declared at test.comp:1",
        ),
        ("void main() {}\n/* open", 2, "no `*/`"),
    ] {
        let found = mistake(text);
        assert_eq!(
            (found.file.as_str(), found.line),
            ("test.comp", Some(line)),
            "{found}"
        );
        assert!(found.message.contains(words), "{found}");
    }
}

#[test]
fn a_file_with_no_entry_says_how_to_write_one() {
    for text in ["", "#pragma kernal K\nvoid K() {}"] {
        assert!(mistake(text).message.contains("#pragma kernel Name"));
    }
}
