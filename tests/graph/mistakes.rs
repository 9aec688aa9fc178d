//! A mistake in a graph is found when it is compiled, with its file, its line and the names involved.

use fanout::compile::Compiler;

use crate::common::compile;

const HEADER: &str = "#version 450\n#include <fanout/graph.glsl>\n";
/// Marks the line that the error must point at.
pub const HERE: &str = "// here";

/// The mistake must be found both in the file itself and in a file that it includes.
#[track_caller]
pub fn assert_mistake(lines: &[&str], mentions: &[&str]) {
    let body = lines.join("\n");
    let line = 1 + lines
        .iter()
        .position(|line| line.contains(HERE))
        .expect("a line is marked") as u32;
    let compiler = Compiler::new().include_text("nodes.glsl", &body);
    for (text, file, line) in [
        (&*body, "graph.comp", line + 2),
        ("#include \"nodes.glsl\"", "nodes.glsl", line),
    ] {
        let Err(error) = compiler.source("graph.comp", &format!("{HEADER}{text}\n")) else {
            panic!("this compiles:\n{body}");
        };
        let diagnostic = error
            .diagnostics()
            .first()
            .unwrap_or_else(|| panic!("{error}"));
        assert_eq!(
            (&*diagnostic.file, diagnostic.line),
            (file, Some(line)),
            "{error}"
        );
        for mention in mentions {
            assert!(
                diagnostic.message.contains(mention),
                "`{mention}` is not in: {error}"
            );
        }
    }
}

/// A mistake in the rest of the pragma of a node `Root` that takes a `uint`.
#[track_caller]
pub fn assert_bad_node(rest: &str, mentions: &[&str]) {
    assert_mistake(
        &[
            &format!("#pragma node Root{rest} {HERE}"),
            "void Root(uint value) {}",
        ],
        mentions,
    );
}

/// A mistake in a line between the pragma of `Root`, which sends to `Leaf`, and its function.
#[track_caller]
pub fn assert_bad_pragma(pragma: &str, mentions: &[&str]) {
    let pragma = format!("#pragma {pragma} {HERE}");
    assert_mistake(
        &[
            ROOT,
            TO_LEAF,
            &pragma,
            "void Root() {}",
            LEAF,
            "void Leaf(uint value) {}",
        ],
        mentions,
    );
}

/// A mistake in the code of `Root`, which may send a `uint` to `Leaf`.
#[track_caller]
fn assert_bad_code(statement: &str, mentions: &[&str]) {
    let statement = format!("    {statement} {HERE}");
    let declarations = "shared uint scratch; struct Other { uint value; };";
    assert_mistake(
        &[
            declarations,
            LEAF,
            "void Leaf(uint value) {}",
            ROOT,
            TO_LEAF,
            "void Root() {",
            "",
            &statement,
            "}",
        ],
        mentions,
    );
}

pub const ROOT: &str = "#pragma node Root thread entry";
const LEAF: &str = "#pragma node Leaf thread";
const TO_LEAF: &str = "#pragma output Root -> Leaf max(1)";

#[test]
fn an_unknown_name_is_given_with_the_known_ones() {
    assert_bad_pragma("output Root -> Laef max(1)", &["`Laef`", "Root, Leaf"]);
    assert_bad_pragma("output Roto -> Leaf max(1)", &["`Roto`", "Root, Leaf"]);
    assert_bad_code("fanout_send(Laef, 1u);", &["`Laef`", "Leaf"]);
    assert_bad_code("fanout_ask(Laef, 1u);", &["`Laef`", "Leaf"]);
    assert_bad_code("fanout_has_member(Laef, 1u);", &["`Laef`", "Leaf"]);
    assert_bad_code("fanout_report(Width, 1u);", &["gauge `Width`"]);
    assert_bad_code(
        "fanout_send(Root);",
        &["`Root`", "#pragma output Root -> Root"],
    );
    assert_bad_node(" thread shares(Nobody)", &["`Nobody`"]);
    assert_mistake(
        &["#pragma node Root thread entry // here", "void Roto() {}"],
        &["`Root`", "no function"],
    );
    assert_mistake(
        &[
            "#pragma node Root coalescing entry size(1) batch(1) record(Nothing) // here",
            "void Root(uint count) {}",
        ],
        &["Nothing"],
    );
}

#[test]
fn a_record_of_the_wrong_type_is_named() {
    assert_bad_code(
        "fanout_send(Leaf, Other(1u));",
        &["record type", "`Leaf`", "`uint`"],
    );
    assert_bad_code(
        "fanout_send(Leaf, 1.5);",
        &["record type", "`Leaf`", "`uint`"],
    );
    assert_bad_code(
        "fanout_send(Leaf);",
        &["`Root`", "fanout_send(Leaf, record)"],
    );
    assert_bad_code(
        "fanout_send(Leaf, 0u, 1u);",
        &["`Root`", "fanout_send(Leaf, record)"],
    );
    assert_bad_code("fanout_ask(Leaf, vec2(1));", &["fanout_ask(Leaf", "`uint`"]);
    assert_mistake(
        &[
            "struct Page { uint words[100]; }; struct Twin { uint words[100]; }; buffer Twins { Twin twins[]; };",
            LEAF,
            "void Leaf(Page page) {}",
            ROOT,
            TO_LEAF,
            "void Root() { fanout_send(Leaf, twins[0]); } // here",
        ],
        &["record type", "`Leaf`", "`Page`"],
    );
    assert_bad_code("fanout_send();", &["`Root`", "fanout_send"]);
    assert_mistake(
        &[
            ROOT,
            "void Root(uint value) {}",
            "#pragma node Twin thread shares(Root) // here",
            "void Twin(vec2 value) {}",
        ],
        &["`Twin`", "`Root`", "`vec2`", "`uint`"],
    );
}

#[test]
fn a_function_that_does_not_suit_its_pragma_is_shown_the_form_that_would() {
    for (options, function, form) in [
        (
            "thread",
            "void Root(uint a, uint b) {}",
            "void Root(Record record)",
        ),
        (
            "thread",
            "void Root(inout uint a) {}",
            "void Root(Record record)",
        ),
        (
            "thread constants(vec2)",
            "void Root(uint a) {}",
            "vec2 constants)",
        ),
        (
            "coalescing size(1) batch(2) record(vec2)",
            "void Root(vec2 a) {}",
            "void Root(uint count)",
        ),
        (
            "broadcasting size(1) grid(1) record(vec2)",
            "void Root(uint a) {}",
            "void Root(vec2 record)",
        ),
    ] {
        assert_mistake(
            &[
                &format!("#pragma node Root {options} entry"),
                &format!("{function} {HERE}"),
            ],
            &[form],
        );
    }
    assert_mistake(
        &[
            "#pragma node Root thread entry // here",
            "void Root() {}",
            "void Root(uint a) {}",
        ],
        &["`Root`", "overloaded"],
    );
    assert_mistake(
        &[ROOT, "void Root() {}", "void main() {} // here"],
        &["`main`"],
    );
}

#[test]
fn a_cycle_needs_one_bound() {
    assert_bad_pragma(
        "output Root -> Root max(1)",
        &["cycle", "`Root`", "recursion(n)"],
    );
    assert_bad_pragma(
        "output Leaf -> Root max(1)",
        &["cycle", "`Root`", "`Leaf`", "recursion(n)"],
    );
    assert_bad_node(
        " thread entry recursion(3)",
        &["`Root`", "no output leads back"],
    );
    let bounded = [
        "#pragma node Root thread entry recursion(3)",
        TO_LEAF,
        "void Root() {}",
        "void Leaf() {}",
        "#pragma output Leaf -> Root max(1)",
    ];
    let with = |more: &[&'static str]| [&bounded, more].concat();
    assert_mistake(
        &with(&[LEAF, "#pragma output Leaf -> Leaf max(1) // here"]),
        &["cycle", "`Leaf`"],
    );
    assert_mistake(
        &with(&["#pragma node Leaf thread recursion(4) // here"]),
        &["`Root`", "`Leaf`", "recursion(3)", "recursion(4)"],
    );
    assert_mistake(
        &with(&[
            "#pragma node Leaf thread // here",
            "#pragma node Twin thread shares(Leaf)",
            "void Twin() {}",
        ]),
        &["`Leaf`", "cycle", "shared"],
    );
}

#[test]
fn a_node_that_can_never_run_is_named() {
    assert_bad_node(" thread", &["`Root`", "unreachable"]);
    assert_mistake(
        &[
            ROOT,
            "void Root() {}",
            "#pragma node Loop thread recursion(2) // here",
            "#pragma output Loop -> Loop max(1)",
            "void Loop() {}",
        ],
        &["`Loop`", "unreachable"],
    );
}

#[test]
fn a_node_that_calls_itself_is_told_to_send() {
    assert_mistake(
        &[
            "#pragma node Root thread entry",
            "void Root(uint n) {",
            &format!("    if (n > 0) Root(n - 1); {HERE}"),
            "}",
        ],
        &["calls itself", "fanout_send(Root, "],
    );
}

#[test]
fn a_node_may_call_the_built_in_function_of_its_own_name() {
    compile(
        "buffer Result { vec3 result; };
        #pragma node reflect thread entry
        void reflect(vec3 ray) { result = reflect(ray, vec3(0, 1, 0)); }",
    );
}

#[test]
fn a_record_for_a_node_with_no_record_type_points_to_that_node() {
    assert_mistake(
        &[
            "#pragma node Root thread entry",
            "#pragma output Root -> Gather max(1)",
            &format!("void Root(uint n) {{ fanout_send(Gather, n); }} {HERE}"),
            "#pragma node Gather coalescing size(8) batch(8)",
            "void Gather(uint count) {}",
        ],
        &["`record(Type)` on `Gather`"],
    );
}

#[test]
fn a_thread_node_has_no_workgroup_even_in_a_helper_or_a_macro() {
    assert_bad_code("barrier();", &["`Root`", "`barrier`", "thread node"]);
    assert_bad_code("scratch = 1u;", &["`Root`", "shared variable `scratch`"]);
    assert_bad_code(
        "uint lane = gl_LocalInvocationIndex;",
        &["`Root`", "`gl_LocalInvocationIndex`"],
    );
    assert_bad_code(
        "fanout_ask_group(Leaf, 1u);",
        &["`Root`", "`fanout_ask_group`"],
    );
    assert_mistake(
        &[
            "#define WAIT barrier()",
            "void wait() { WAIT; } // here",
            ROOT,
            "void Root() { wait(); }",
        ],
        &["`Root`", "`barrier`"],
    );
    assert_mistake(
        &[
            "shared uint scratch;",
            ROOT,
            "void Root() {",
            "{ uint scratch = 1u; }",
            "scratch = 2u; // here",
            "}",
        ],
        &["`Root`", "shared variable `scratch`"],
    );
}

#[test]
fn a_thread_node_may_have_its_own_variable_by_a_shared_ones_name() {
    for function in [
        "void Root(uint scratch) { scratch += 1u; }",
        "void Root() { uint scratch = 1u; { scratch += 1u; } }",
        "void Root() { uint first = min(1u, 2u), scratch = first; scratch += 1u; }",
        "void Root() { for (uint scratch = 0u; scratch < 2u; ++scratch) { scratch += 1u; } }",
    ] {
        compile(&format!("shared uint scratch;\n{ROOT}\n{function}"));
    }
    assert_bad_code(
        "for (uint scratch = 0u; false;) {} scratch = 1u;",
        &["`scratch`"],
    );
    assert_bad_code("uint least = min(1u, scratch);", &["`scratch`"]);
}

#[test]
fn a_group_node_uses_only_the_record_that_it_declares() {
    let wide = "#pragma node Root broadcasting entry size(1) grid(1)";
    assert_mistake(
        &[
            wide,
            "void Root(uint value) { fanout_last_group(); } // here",
        ],
        &["`Root`", "`writable`"],
    );
    assert_mistake(
        &[wide, "void Root() { fanout_record(); } // here"],
        &["`Root`", "record(Type)"],
    );
    assert_mistake(
        &[
            wide,
            "void Root(uint value) { fanout_record() = 1u; } // here",
        ],
        &["`Root`", "`writable`"],
    );
    assert_mistake(
        &[wide, "void Root(uint value) { fanout_record(0); } // here"],
        &["`Root`", "fanout_record()"],
    );
    let batched = "#pragma node Root coalescing entry size(1) batch(2) record(uint)";
    assert_mistake(
        &[
            batched,
            "void Root(uint count) { fanout_record(); } // here",
        ],
        &["`Root`", "fanout_record(index)"],
    );
}

#[test]
fn an_error_in_plain_glsl_keeps_its_line() {
    assert_bad_code("undeclared = 1u;", &["undeclared"]);
    assert_bad_code("fanout_send(Leaf, undeclared);", &["undeclared"]);
    assert_bad_code("fanout_send(Leaf, (1u);", &["`(`"]);
    assert_mistake(
        &["uint start = undeclared; // here", ROOT, "void Root() {}"],
        &["undeclared"],
    );
    assert_mistake(
        &[
            LEAF,
            "void Leaf(uint value) {}",
            ROOT,
            TO_LEAF,
            "void Root() { fanout_send(",
            "Leaf",
            ",",
            "1u);",
            "undeclared = 1u; // here",
            "}",
        ],
        &["undeclared"],
    );
}
