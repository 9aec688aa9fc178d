//! The CPU twin of `rules.glsl`.

/// What `carried` holds when a launch starts.
pub const FIRST_CARRIED: u32 = 7;

pub fn hash(mut value: u32) -> u32 {
    value = (value ^ value >> 16).wrapping_mul(0x7feb_352d);
    value = (value ^ value >> 15).wrapping_mul(0x846c_a68b);
    value ^ value >> 16
}

/// A sum that wraps as GLSL's does.
pub fn sum<const N: usize>(terms: [u32; N]) -> u32 {
    terms.into_iter().fold(0, u32::wrapping_add)
}

pub fn seed_of(node: usize, key: u32, member: u32, depth: u32, remaining_levels: u32) -> u32 {
    let levels = 8191 * depth + 131_071 * remaining_levels;
    hash(sum([
        key,
        31 * node as u32,
        member.wrapping_mul(524_287),
        levels,
    ]))
}

pub fn weigh([x, y, z]: [u32; 3]) -> u32 {
    x + 1009 * y + 1_000_003 * z
}

pub fn wanted(roll: u32, most: u32, excess: u32, activity: u32) -> u32 {
    if roll & 255 >= activity {
        0
    } else if excess != 0 && roll >> 16 & 3 == 0 {
        most + excess
    } else {
        1 + (roll >> 8) % most
    }
}

pub fn child_key(roll: u32, child: u32, alike: bool) -> u32 {
    hash(sum([roll, 1, if alike { 0 } else { child }]))
}

pub fn grid_for(key: u32, spread: [u32; 3]) -> [u32; 3] {
    let mut grid = [0, 1, 2].map(|axis| 1 + (key >> (8 + 6 * axis) & 63) % spread[axis]);
    if key & 15 == 0 {
        grid[key as usize % 3] = 0;
    }
    grid
}

pub fn payload_word(key: u32, word: u32) -> u32 {
    key.wrapping_mul(2 * word + 3)
}
