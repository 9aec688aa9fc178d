//! Compiles each `#pragma kernel` of a file, or its plain `main`, to a module of its own.

use std::collections::HashMap;

use super::Result;
use super::cursor::tokenize;
use super::pragma::Pragma;
use super::preprocessed::Preprocessed;
use super::text::{is_identifier, split_word};
use super::unit::{Unit, compile_each};
use crate::shader::{MAX_KERNELS, Shader};

const MAIN: &str = "main";

/// `#pragma kernel Name size(x, y, z) function(Other) define(NAME = value)`
struct Kernel<'a> {
    name: &'a str,
    function: &'a str,
    size: Option<[u32; 3]>,
    defines: Vec<(&'a str, &'a str)>,
    pragma: &'a Pragma,
}

pub(super) fn compile(unit: &Unit<'_>, source: &Preprocessed) -> Result<Shader> {
    let entries = if source.pragmas.is_empty() {
        if !tokenize(&source.text).iter().any(|token| token == MAIN) {
            return Err(unit.error(
                "there is nothing to run: write `void main()`, or `#pragma kernel Name` and `void Name()`",
            ));
        }
        vec![unit.compile_between(MAIN, "", "")?]
    } else {
        compile_each(&parse_all(&source.pragmas)?, |kernel| {
            unit.compile_between(kernel.name, &kernel.head(), &kernel.tail())
        })?
    };
    Ok(Shader::new(&unit.name, entries, None))
}

fn parse_all(pragmas: &[Pragma]) -> Result<Vec<Kernel<'_>>> {
    if let Some(excess) = pragmas.get(MAX_KERNELS) {
        return Err(excess
            .location
            .error(format!("a file may hold {MAX_KERNELS} kernels at most")));
    }
    let mut declared = HashMap::new();
    let mut kernels = Vec::new();
    for pragma in pragmas {
        let kernel = Kernel::parse(pragma)?;
        if let Some(first) = declared.insert(kernel.name, &pragma.location) {
            let message = format!("kernel `{}` is already declared at {first}", kernel.name);
            return Err(pragma.location.error(message));
        }
        kernels.push(kernel);
    }
    Ok(kernels)
}

impl<'a> Kernel<'a> {
    fn parse(pragma: &'a Pragma) -> Result<Self> {
        let mut cursor = pragma.cursor();
        let name = cursor.word("the kernel's name")?;
        let (mut size, mut function) = (None, None);
        while !cursor.is_at_end() {
            let option = cursor.peek().unwrap_or_default();
            let is_repeated = if cursor.eat("size") {
                size.replace(cursor.extent()?).is_some()
            } else if cursor.eat("function") {
                let name = cursor.parenthesized(|cursor| cursor.word("a function's name"))?;
                function.replace(name).is_some()
            } else {
                return Err(
                    cursor.expected("`size(x, y, z)`, `function(Name)` or `define(NAME = value)`")
                );
            };
            if is_repeated {
                return Err(cursor.error(format!("`{option}` is given twice")));
            }
        }
        let defines = pragma.defines.iter().map(|text| {
            parse_define(text).ok_or_else(|| {
                cursor.error(format!(
                    "expected `define(NAME)` or `define(NAME = value)`, one for each macro, found `define({text})`"
                ))
            })
        });
        Ok(Self {
            name,
            function: function.unwrap_or(name),
            size,
            defines: defines.collect::<Result<_>>()?,
            pragma,
        })
    }

    /// What goes before the file. The size does, so that all of the file can use `gl_WorkGroupSize`.
    fn head(&self) -> String {
        let here = self.pragma.location.directive();
        let defines = self
            .defines
            .iter()
            .map(|(name, value)| format!("{here}#define {name} {value}"));
        let size = self.size.map(|[x, y, z]| {
            format!("{here}layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;")
        });
        defines.chain(size).collect()
    }

    fn tail(&self) -> String {
        if self.function == MAIN {
            return String::new();
        }
        let here = self.pragma.location.directive();
        format!("{here}void main() {{ {}(); }}\n", self.function)
    }
}

/// Reads `NAME`, which stands for 1, or `NAME = value`.
fn parse_define(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_word(text);
    let value = if rest.is_empty() {
        "1"
    } else {
        rest.strip_prefix('=')?
    };
    let mut depth = 0;
    let is_list = value.chars().any(|character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == ',' && depth == 0
    });
    (is_identifier(name) && !is_list).then_some((name, value))
}
