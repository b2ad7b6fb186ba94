//! The crate's modules import in one direction.

use std::{fs, path::Path};

/// Lowest first. A module may import from earlier layers, and not from its own or later ones.
const LAYERS: [&[&str]; 6] = [
    &["heap", "limits", "seam", "mend", "selection"],
    &["entry", "node"],
    &["event"],
    &["formats", "assembler"],
    &["definitions", "view"],
    &["fold", "schema"],
];

fn layer_of(module: &str) -> usize {
    let layer = LAYERS.iter().position(|layer| layer.contains(&module));
    layer.unwrap_or_else(|| panic!("`{module}` is in no layer; name an item by its own module"))
}

fn code_of(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code_of(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// The first name of each path in `a::b` or in `{a::b, c::{d, e}}`.
fn first_names(paths: &str) -> Vec<&str> {
    fn name(path: &str) -> &str {
        path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    if !paths.starts_with('{') {
        return vec![name(paths)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, c) in paths.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match c {
            '{' | ',' if depth == 1 => names.push(name(&paths[at + 1..])),
            '}' if depth == 0 => break,
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn each_module_imports_only_from_lower_layers() {
    let mut imports = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        let code = if module == "lib" { String::new() } else { code_of(&path) };
        let paths = code.match_indices("crate::").map(|(at, prefix)| &code[at + prefix.len()..]);
        for imported in paths.flat_map(first_names).filter(|imported| *imported != module) {
            assert!(layer_of(imported) < layer_of(module), "`{module}` imports `{imported}`");
            imports += 1;
        }
    }
    assert!(imports > 50);
}
