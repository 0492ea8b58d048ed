//! The library's dependency rules, checked on its syntax trees.
//!
//! An import is a private `use` or a path in code. A `pub use` is followed to the file that defines the item.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, UseTree};

/// Each top-level module may import only those before it.
#[rustfmt::skip]
const MODULE_ORDER: &[&str] = &[
    "error", "limits", "parallel", "web", "progress", "task", "diagnostics", "gpu_struct", "number", "geometry", "files", "image", "formula", "scene",
    "schedule", "orbit", "samples", "color", "cpu", "plan", "gpu", "render", "accuracy", "explore", "live", "movie", "formats",
    "export", "bookmarks",
];

/// Path segments. Those of a module start below the crate root.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    /// The path that each `use` binds to a name.
    bindings: BTreeMap<String, Segments>,
}

/// A path as it is written in a module.
struct Import {
    module: Segments,
    path: Segments,
    context: Context,
}

#[derive(Clone, Copy, Default)]
struct Context {
    is_test: bool,
    is_reexport: bool,
}

/// Where a path leads.
struct Target {
    module: Segments,
    /// Whether the path passes through one of the crate root's re-exports.
    uses_root: bool,
}

struct Library<'a> {
    read_source: &'a dyn Fn(&str) -> Option<String>,
    modules: BTreeMap<Segments, Module>,
    imports: Vec<Import>,
    /// The module being visited.
    module: Segments,
    context: Context,
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            condition == "test" || condition.starts_with("all(test,")
        }
        _ => false,
    })
}

impl<'a> Library<'a> {
    /// Parses the module tree. `read_source` takes a path relative to the source directory.
    fn parse(read_source: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let mut library = Self {
            read_source,
            modules: BTreeMap::new(),
            imports: Vec::new(),
            module: Vec::new(),
            context: Context::default(),
        };
        library.parse_file(&["lib.rs".into()]);
        library
    }

    fn parse_file(&mut self, candidates: &[String]) {
        let source = candidates.iter().find_map(|file| Some((file, (self.read_source)(file)?)));
        let (file, text) = source.unwrap_or_else(|| panic!("cannot read any of {candidates:?}"));
        self.modules.insert(self.module.clone(), Module { file: file.clone(), ..Module::default() });
        self.visit_file(&syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}")));
    }

    fn add_import(&mut self, path: Segments) {
        self.imports.push(Import { module: self.module.clone(), path, context: self.context });
    }

    fn add_use_tree(&mut self, mut path: Segments, tree: &UseTree) {
        let (ident, alias) = match tree {
            UseTree::Path(prefix) => {
                path.push(prefix.ident.to_string());
                return self.add_use_tree(path, &prefix.tree);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|item| self.add_use_tree(path.clone(), item)),
            UseTree::Glob(_) => return self.add_import([path, vec!["*".into()]].concat()),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((ident != "self").then(|| ident.to_string()));
        let name = alias.or(path.last().cloned()).unwrap();
        self.modules.get_mut(&self.module).unwrap().bindings.insert(name, path.clone());
        self.add_import(path);
    }

    /// Resolves `path` as written in `module`. An item of another crate resolves to the module that names it.
    fn resolve(&self, module: &[String], path: &[String]) -> Target {
        let Some((name, remainder)) = path.split_first() else {
            return Target { module: module.into(), uses_root: false };
        };
        let child = [module, std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => self.resolve(&[], remainder),
            "super" => self.resolve(&module[..module.len() - 1], remainder),
            "self" => self.resolve(module, remainder),
            _ if self.modules.contains_key(&child) => self.resolve(&child, remainder),
            _ => {
                // `use name` and `use name::name` bind a macro or an item of another crate.
                let binding = self.modules[module].bindings.get(name).filter(|binding| binding[0] != *name);
                let target = binding.map(|binding| self.resolve(module, &[binding, remainder].concat()).module);
                Target { module: target.unwrap_or(module.into()), uses_root: module.is_empty() }
            }
        }
    }

    /// Every import outside the crate root, with its target and a description.
    fn resolve_imports(&self) -> impl Iterator<Item = (&Import, Target, String)> {
        self.imports.iter().filter(|import| !import.module.is_empty()).map(|import| {
            let description = format!("{} imports `{}`", self.modules[&import.module].file, import.path.join("::"));
            (import, self.resolve(&import.module, &import.path), description)
        })
    }

    fn find_order_violations(&self) -> BTreeSet<String> {
        let find_index =
            |module: &[String]| MODULE_ORDER.iter().position(|name| module.first().is_some_and(|top| top == name));
        let mut violations = BTreeSet::new();
        for (import, target, description) in self.resolve_imports().filter(|(import, ..)| !import.context.is_test) {
            match (find_index(&import.module), find_index(&target.module)) {
                (None, _) => violations.insert(format!("module `{}` is not in MODULE_ORDER", import.module[0])),
                (Some(own), Some(other)) if other > own => {
                    violations.insert(format!("{description}, but `{}` is later in MODULE_ORDER", MODULE_ORDER[other]))
                }
                _ => continue,
            };
        }
        violations
    }

    fn find_root_imports(&self) -> BTreeSet<String> {
        let imports = self.resolve_imports().filter(|(_, target, _)| target.uses_root);
        imports.map(|(.., description)| format!("{description} through the crate root")).collect()
    }

    fn find_mutual_imports(&self) -> BTreeSet<String> {
        let mut edges = BTreeMap::new();
        for (import, target, description) in self.resolve_imports() {
            // Importing a module is not a dependency on its file, but using one of its items is.
            let is_module = import.path.last() == target.module.last();
            if !import.context.is_test && !import.context.is_reexport && !is_module {
                let files = (&self.modules[&import.module].file, &self.modules[&target.module].file);
                edges.entry(files).or_insert(description);
            }
        }
        let pairs = edges.iter().filter(|((from, to), _)| from < to);
        pairs.filter_map(|(&(from, to), forward)| Some(format!("{forward}, and {}", edges.get(&(to, from))?))).collect()
    }
}

impl<'ast> Visit<'ast> for Library<'_> {
    fn visit_item(&mut self, item: &'ast Item) {
        let outer_context = self.context;
        visit::visit_item(self, item);
        self.context = outer_context;
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        let outer_context = self.context;
        visit::visit_impl_item(self, item);
        self.context = outer_context;
    }

    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.context.is_test |= is_test_only(&item.attrs);
        visit::visit_item_fn(self, item);
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        self.context.is_test |= is_test_only(&item.attrs);
        visit::visit_item_impl(self, item);
    }

    fn visit_impl_item_fn(&mut self, item: &'ast syn::ImplItemFn) {
        self.context.is_test |= is_test_only(&item.attrs);
        visit::visit_impl_item_fn(self, item);
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        self.context.is_test |= is_test_only(&item.attrs);
        // Such a module is a helper in `tests/`, outside the library.
        if self.context.is_test && item.attrs.iter().any(|attribute| attribute.path().is_ident("path")) {
            return;
        }
        let file = self.modules[&self.module].file.clone();
        self.module.push(item.ident.to_string());
        if item.content.is_some() {
            self.modules.insert(self.module.clone(), Module { file, ..Module::default() });
            visit::visit_item_mod(self, item);
        } else {
            let stem = self.module.join("/");
            self.parse_file(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]);
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        self.context.is_test |= is_test_only(&item.attrs);
        self.context.is_reexport = !matches!(item.vis, syn::Visibility::Inherited);
        if item.leading_colon.is_none() {
            self.add_use_tree(Vec::new(), &item.tree);
        }
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        let segments: Segments = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        // A single lowercase segment is usually a local variable.
        if path.leading_colon.is_none() && (segments.len() > 1 || segments[0].starts_with(char::is_uppercase)) {
            self.add_import(segments);
        }
        visit::visit_path(self, path);
    }

    /// `pub(in path)` is not an import.
    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}
}

fn read_library_source(file: &str) -> Option<String> {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/infinity-engine/src").join(file)).ok()
}

fn assert_no_violations(violations: BTreeSet<String>) {
    assert!(violations.is_empty(), "{} violations:\n{}", violations.len(), Vec::from_iter(violations).join("\n"));
}

#[test]
fn modules_import_only_earlier_modules() {
    assert_no_violations(Library::parse(&read_library_source).find_order_violations());
}

#[test]
fn no_import_passes_through_the_crate_root() {
    assert_no_violations(Library::parse(&read_library_source).find_root_imports());
}

#[test]
fn no_two_files_import_each_other() {
    assert_no_violations(Library::parse(&read_library_source).find_mutual_imports());
}

#[test]
fn violations_are_detected() {
    let read_source = |file: &str| {
        let text = match file {
            "lib.rs" => "mod error; mod scene; mod unlisted; pub use error::Error;",
            "error.rs" => "pub struct Error(crate::scene::A); #[cfg(test)] mod tests { use crate::scene::B; }",
            "scene/mod.rs" => "mod a; mod b; pub use a::A; pub use b::B;",
            "scene/a.rs" => "use super::B; pub struct A;",
            "scene/b.rs" => "pub struct B(super::A, crate::Error);",
            "unlisted.rs" => "use crate::error::Error;",
            _ => return None,
        };
        Some(text.into())
    };
    let library = Library::parse(&read_source);
    assert_eq!(
        Vec::from_iter(library.find_order_violations()),
        [
            "error.rs imports `crate::scene::A`, but `scene` is later in MODULE_ORDER",
            "module `unlisted` is not in MODULE_ORDER"
        ]
    );
    assert_eq!(
        Vec::from_iter(library.find_root_imports()),
        ["scene/b.rs imports `crate::Error` through the crate root"]
    );
    assert_eq!(
        Vec::from_iter(library.find_mutual_imports()),
        ["scene/a.rs imports `super::B`, and scene/b.rs imports `super::A`"]
    );
}
