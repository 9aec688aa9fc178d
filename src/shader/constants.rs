//! Numbers that the host and the GLSL must agree on, written once.

/// Declares `u32` constants that GLSL sees too, as `FANOUT_<NAME>` in `<fanout/constants.glsl>`.
///
/// Use it once in a module of `shader`, and add that module's `GLSL_CONSTANTS` to the list in
/// `compile/built_in.rs`.
#[allow(unused_macros)]
macro_rules! glsl_constants {
    ($($(#[$attribute:meta])* $visibility:vis const $name:ident: u32 = $value:expr;)*) => {
        // Some constants are read only by GLSL, and the list only by the compiler.
        $($(#[$attribute])* #[allow(dead_code)] $visibility const $name: u32 = $value;)*

        #[allow(dead_code)]
        pub(crate) const GLSL_CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

#[allow(unused_imports)]
pub(crate) use glsl_constants;
