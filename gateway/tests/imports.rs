//! In every folder of every crate, imports run one way.
//!
//! A name counts as imported from the file that defines it, whoever re-exports it on the way.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{ItemMod, ItemUse, UseTree, Visibility, visit::Visit};

/// `projection`'s modules, lowest first. Each may import from earlier layers only.
const LAYERS: [&[&str]; 10] = [
    &["heap", "limits", "seam", "json_text", "selection", "stored"],
    &["entry", "node"],
    &["event"],
    &["conversation"],
    &["run"],
    &["ledger"],
    &["vocabularies", "assembler"],
    &["definitions", "intake", "view"],
    &["history"],
    &["fold", "schema"],
];

/// The parts of a path such as `a::b`.
type Names = Vec<String>;
/// Which of a folder's entries imports which. Its own `mod.rs` is one of them.
type Imports = BTreeSet<(String, String)>;

#[derive(Default)]
struct Module {
    children: Vec<String>,
    /// What each name in a `use` stands for.
    aliases: BTreeMap<String, Names>,
    mentions: Vec<Names>,
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, before: &[String], is_import: bool) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        let (alias, path) = match tree {
            UseTree::Path(path) => return self.add_use(&path.tree, &with(&path.ident), is_import),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(tree, before, is_import));
            }
            UseTree::Name(name) => (name.ident.to_string(), with(&name.ident)),
            UseTree::Rename(rename) => (rename.rename.to_string(), with(&rename.ident)),
            UseTree::Glob(_) => ("*".into(), before.to_vec()),
        };
        self.mentions.extend(is_import.then(|| path.clone()));
        self.aliases.insert(alias, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.ident == "tests" {
            return;
        }
        let Some((_, items)) = &module.content else {
            return self.children.push(module.ident.to_string());
        };
        // An inline module's imports are its file's, and its `super` is that file.
        let mut inline = Self::default();
        items.iter().for_each(|item| inline.visit_item(item));
        for mut path in inline.mentions {
            if path[0] == "super" {
                path.remove(0);
            }
            self.mentions.push(path);
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(&item.tree, &[], matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|part| part.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}

struct Crate(BTreeMap<Names, Module>);

impl Crate {
    fn read(root: &Path) -> Self {
        let (mut modules, mut unread) = (BTreeMap::new(), vec![(Vec::new(), root.to_owned())]);
        while let Some((name, file)) = unread.pop() {
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap());
            for child in &module.children {
                let path = file.with_file_name(child);
                let file =
                    if path.is_dir() { path.join("mod.rs") } else { path.with_extension("rs") };
                unread.push(([&name[..], std::slice::from_ref(child)].concat(), file));
            }
            modules.insert(name, module);
        }
        Self(modules)
    }

    /// The module that defines what `path` means in the module `at`.
    fn home(&self, mut at: Names, path: &[String]) -> Names {
        for (index, name) in path.iter().enumerate() {
            let (module, rest) = (&self.0[&at], &path[index + 1..]);
            let alias = module.aliases.get(name);
            // A function or a variable may have the name of a module.
            let may_be_module = !rest.is_empty() || (index > 0 && alias.is_none());
            match (name.as_str(), alias) {
                ("crate", _) => at.clear(),
                ("super", _) => _ = at.pop(),
                ("self", _) => {}
                _ if may_be_module && module.children.contains(name) => at.push(name.clone()),
                (_, Some(alias)) if alias[0] != *name || module.children.contains(name) => {
                    return self.home(at, &[alias, rest].concat());
                }
                _ => break,
            }
        }
        at
    }

    /// Each import counts in the deepest folder that holds both of its ends.
    fn imports_by_folder(&self) -> BTreeMap<Names, Imports> {
        let mut folders = BTreeMap::<_, Imports>::new();
        for (from, module) in &self.0 {
            let homes = module.mentions.iter().map(|path| self.home(from.clone(), path));
            for to in homes.filter(|to| to != from) {
                let depth = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
                let entry = |names: &Names| names.get(depth).cloned().unwrap_or("mod.rs".into());
                folders
                    .entry(from[..depth].to_vec())
                    .or_default()
                    .insert((entry(from), entry(&to)));
            }
        }
        folders
    }

    /// The imports that lie on a circle, or between two.
    fn circles(&self) -> Vec<String> {
        let mut circles = Vec::new();
        for (folder, mut imports) in self.imports_by_folder() {
            for _ in 0..imports.len() {
                let (importers, imported): (BTreeSet<_>, BTreeSet<_>) =
                    imports.iter().cloned().unzip();
                imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
            }
            let describe = |(from, to)| format!("/{}: {from} imports {to}", folder.join("/"));
            circles.extend(imports.into_iter().map(describe));
        }
        circles
    }
}

fn in_workspace(root: &str) -> Crate {
    Crate::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(root))
}

#[test]
fn no_modules_import_in_a_circle() {
    for root in ["projection/src/lib.rs", "gateway/src/lib.rs", "loadtest/src/main.rs"] {
        let circles = in_workspace(root).circles();
        assert!(circles.is_empty(), "under {root}:\n{}", circles.join("\n"));
    }
}

#[test]
fn each_module_of_the_projection_imports_only_from_lower_layers() {
    let layer = |module: &str| {
        let layer = LAYERS.iter().position(|layer| layer.contains(&module));
        layer.unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    for (from, to) in &in_workspace("projection/src/lib.rs").imports_by_folder()[&Names::new()] {
        assert!(layer(to) < layer(from), "`{from}` imports `{to}`");
    }
}

#[test]
fn a_circle_is_found_through_a_re_export_and_through_a_parent() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("b")).unwrap();
    for (file, code) in [
        ("lib.rs", "mod a; mod b; mod c; pub use a::A;"),
        ("a.rs", "pub struct A(crate::b::B);"),
        ("b/mod.rs", "mod inner; pub struct B(inner::Inner);"),
        ("b/inner.rs", "use {super::B, crate::A}; pub struct Inner;"),
        ("c.rs", "use crate::A;"),
    ] {
        fs::write(directory.path().join(file), code).unwrap();
    }
    assert_eq!(
        Crate::read(&directory.path().join("lib.rs")).circles(),
        [
            "/: a imports b",
            "/: b imports a",
            "/b: inner imports mod.rs",
            "/b: mod.rs imports inner"
        ]
    );
}
