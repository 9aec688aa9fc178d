//! Pragmas that are malformed, disagree, or pass a limit.

use crate::mistakes::{HERE, ROOT, assert_bad_node, assert_bad_pragma, assert_mistake};

#[test]
fn a_malformed_pragma_says_what_was_expected() {
    assert_bad_node("", &["`thread`, `broadcasting` or `coalescing`"]);
    assert_bad_node(" thread entry size(8)", &["thread node", "`size`"]);
    assert_bad_node(" thread entry entry", &["`entry`", "twice"]);
    assert_bad_node(" thread entry warn(LIMIT)", &["`LIMIT`"]);
    assert_bad_node(" broadcasting entry grid(1)", &["`Root`", "size("]);
    assert_bad_node(" broadcasting entry size(0) grid(1)", &["at least 1"]);
    assert_bad_node(
        " broadcasting entry size(1) grid(value)",
        &["`Root`", "max_grid"],
    );
    assert_bad_node(
        " broadcasting entry size(1) grid(2) max_grid(2)",
        &["`Root`", "max_grid"],
    );
    assert_bad_node(
        " broadcasting entry size(1) grid(groups) max_grid(2)",
        &["`Root`", "`groups`"],
    );
    assert_bad_node(" coalescing entry size(1)", &["`Root`", "batch("]);
    assert_bad_node(" coalescing entry size(1) batch(0)", &["at least 1"]);
    assert_mistake(
        &[
            "#pragma node Root broadcasting entry size(1) grid(value) max_grid(2) // here",
            "void Root(vec2 value) {}",
        ],
        &["`value`", "`vec2`"],
    );
    assert_bad_pragma("node Root thread", &["`Root`", "already declared"]);
    assert_bad_pragma("output Root Leaf max(1)", &["`->`"]);
    assert_bad_pragma("output Root -> Leaf", &["max(n)"]);
    assert_bad_pragma("output Root -> Leaf max(0)", &["at least 1"]);
    assert_bad_pragma(
        "output Root -> Leaf max(2)",
        &["`Root`", "already", "`Leaf`"],
    );
    assert_bad_pragma("gauge Width capacity(8) warn(101)", &["101"]);
    assert_bad_pragma("kernel Root size(1)", &["kernels or a graph"]);
}

#[test]
fn the_members_of_an_array_must_agree() {
    assert_bad_node("[0] thread entry", &["at least 1"]);
    assert_bad_node(" thread entry members(1)", &["array("]);
    assert_bad_node(
        " thread entry array(All[4]) members(2 to 4)",
        &["member 4", "All[4]"],
    );
    assert_bad_node(" thread entry array(All[4]) members(3 to 2)", &["3 to 2"]);
    for (second, parameter, clash) in [
        ("thread array(All[4]) members(1)", "uint value", "member 1"),
        ("thread array(All[5]) members(2)", "uint value", "lengths"),
        ("thread array(All[4]) members(2)", "vec2 value", "`vec2`"),
        (
            "broadcasting size(1) grid(1) array(All[4]) members(2)",
            "uint value",
            "broadcasting",
        ),
    ] {
        let (pragma, function) = (
            format!("#pragma node Second {second} entry {HERE}"),
            format!("void Second({parameter}) {{}}"),
        );
        let first = "#pragma node First thread entry array(All[4]) members(0 to 1)";
        assert_mistake(
            &[first, "void First(uint value) {}", &pragma, &function],
            &["`First`", "`Second`", "`All`", clash],
        );
    }
    assert_mistake(
        &[
            ROOT,
            "#pragma output Root -> Leaf max(1) // here",
            "void Root() {}",
            "#pragma node Leaf thread array(All[2])",
            "void Leaf() {}",
        ],
        &["`Leaf`", "send to `All`"],
    );
}

#[test]
fn a_value_past_a_limit_is_given_with_the_limit() {
    assert_bad_node(" thread entry recursion(4097)", &["4097", "4096"]);
    assert_bad_node("[65537] thread entry", &["65537", "65536"]);
    assert_bad_node(
        " broadcasting entry size(1) grid(4096, 4096)",
        &["16777216", "16777215"],
    );
    assert_bad_node(
        " broadcasting entry size(1) grid(65536, 65536, 65536)",
        &["281474976710656", "16777215"],
    );
    assert_bad_node(" coalescing entry size(1) batch(1025)", &["1025", "1024"]);
    assert_bad_pragma("output Leaf -> Root max(4097)", &["4097", "4096"]);
    assert_bad_pragma("output Root -> Root max(4096)", &["`Root`", "4097", "4096"]);
    assert_mistake(
        &[
            "struct Page { uint words[8193]; };",
            "#pragma node Root thread entry // here",
            "void Root(Page page) {}",
        ],
        &["`Page`", "32772", "32768"],
    );
    let nodes: Vec<_> = (0..=1024)
        .map(|node| {
            format!(
                "#pragma node N{node} thread entry {}",
                if node == 1024 { HERE } else { "" }
            )
        })
        .collect();
    assert_mistake(
        &nodes.iter().map(String::as_str).collect::<Vec<_>>(),
        &["1025", "1024"],
    );
}
