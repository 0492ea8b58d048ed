//! Bookmarks in a temporary directory.

use std::assert_matches;
use std::fs;

use infinity_engine::{Bookmark, Bookmarks, Error, Scene};
use proptest::prelude::*;
use tempfile::TempDir;

mod exact;

/// Bookmarks in a directory that does not exist yet.
fn create_bookmarks() -> (TempDir, Bookmarks) {
    let root = tempfile::tempdir().unwrap();
    let bookmarks = Bookmarks::new(root.path().join("data/bookmarks"));
    (root, bookmarks)
}

fn create_scene(iterations: u32) -> Scene {
    let mut scene = Scene::place("ceiling-e25").unwrap();
    scene.iterations = Some(iterations.into());
    scene
}

fn list_valid(bookmarks: &Bookmarks) -> Vec<Bookmark> {
    bookmarks.list().unwrap().into_iter().map(Result::unwrap).collect()
}

proptest! {
    #![proptest_config(exact::create_seeded_config(100))]

    #[test]
    fn any_name_round_trips_inside_directory(
        name in prop_oneof![
            any::<String>(),
            "[./\\\\:%2Fa\\x00\n ]{0,12}",
            "\\.last-view|\\.\\./up|/top|\\.\\.?|(con|NUL|Com1|lpt¹)( ?\\.txt)?",
            "[é/🌀]{300}",
        ],
    ) {
        let (_root, bookmarks) = create_bookmarks();
        let added = bookmarks.add(&name, &create_scene(1)).unwrap();
        prop_assert_eq!(added.path.parent(), Some(bookmarks.directory()));
        let file = added.path.file_name().unwrap().to_str().unwrap().to_lowercase();
        prop_assert!(file.len() < 240 && !file.contains(|c: char| c.is_control() || "\\:*?\"<>|".contains(c)));
        prop_assert!(!["con", "nul", "com1", "lpt¹"].contains(&file.split(['.', ' ']).next().unwrap()));
        match name.trim() {
            "" => prop_assert_eq!(&added.name, "Untitled"),
            trimmed if trimmed.len() <= 66 => prop_assert_eq!(&added.name, trimmed),
            trimmed => prop_assert!(added.name.len() >= 60 && trimmed.starts_with(&added.name)),
        }
        prop_assert_eq!(list_valid(&bookmarks), [added]);
        prop_assert_eq!(bookmarks.last_view().unwrap(), None);
    }
}

#[test]
fn concurrent_adds_get_distinct_names() {
    let (_root, bookmarks) = create_bookmarks();
    std::thread::scope(|scope| {
        for number in 1..=8 {
            let bookmarks = &bookmarks;
            scope.spawn(move || bookmarks.add("Spiral", &create_scene(number)).unwrap());
        }
    });
    let all = list_valid(&bookmarks);
    assert_eq!((&*all[0].name, &*all[7].name), ("Spiral", "Spiral (8)"));
    assert!((1..=8).all(|number| all.iter().any(|bookmark| bookmark.scene == create_scene(number))));
    assert_eq!(bookmarks.directory().read_dir().unwrap().count(), 8);
}

#[test]
fn damaged_file_is_reported_and_unchanged() {
    let (_root, bookmarks) = create_bookmarks();
    let valid = bookmarks.add("Good", &create_scene(1)).unwrap();
    let damaged = bookmarks.directory().join("bad.toml");
    fs::write(&damaged, "re = ").unwrap();
    fs::write(bookmarks.directory().join("notes.txt"), "not a scene").unwrap();
    let all = bookmarks.list().unwrap();
    assert_matches!(&all[..], [Err(Error::InFile { path, .. }), Ok(listed)] if *path == damaged && *listed == valid);
    assert_eq!(bookmarks.add("bad", &create_scene(2)).unwrap().name, "bad (2)");
    assert_eq!(fs::read_to_string(damaged).unwrap(), "re = ");
}

#[test]
fn remove_deletes_only_own_file() {
    let (_root, bookmarks) = create_bookmarks();
    let (_other_root, other) = create_bookmarks();
    let [first, second] = ["a", "b"].map(|name| bookmarks.add(name, &create_scene(1)).unwrap());
    assert!(bookmarks.remove(&other.add("b", &create_scene(2)).unwrap()).is_err());
    bookmarks.remove(&first).unwrap();
    bookmarks.remove(&first).unwrap();
    assert_eq!((list_valid(&bookmarks), list_valid(&other).len()), (vec![second], 1));
}

#[test]
fn last_view_is_replaced_and_not_listed() {
    let (_root, bookmarks) = create_bookmarks();
    assert_eq!((bookmarks.last_view().unwrap(), list_valid(&bookmarks)), (None, vec![]));
    assert!(!bookmarks.directory().exists());
    bookmarks.save_last_view(&create_scene(1)).unwrap();
    bookmarks.save_last_view(&create_scene(2)).unwrap();
    assert!(bookmarks.save_last_view(&create_scene(0)).is_err() && bookmarks.add("Invalid", &create_scene(0)).is_err());
    assert_eq!((bookmarks.last_view().unwrap(), list_valid(&bookmarks)), (Some(create_scene(2)), vec![]));
}

#[test]
fn unusable_directory_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bookmarks = Bookmarks::new(file.path());
    assert_matches!(bookmarks.add("a", &create_scene(1)), Err(Error::Write { .. }));
    assert_matches!(bookmarks.list(), Err(Error::Read { .. }));
}

#[test]
fn default_directory_is_absolute() {
    let bookmarks = Bookmarks::open_default().unwrap();
    assert!(bookmarks.directory().is_absolute() && bookmarks.directory().ends_with("infinity-engine/bookmarks"));
}

#[test]
#[cfg(unix)]
fn dangling_symlinks_are_followed() {
    use std::os::unix::fs::symlink;
    let root = tempfile::tempdir().unwrap();
    symlink("synced", root.path().join("bookmarks")).unwrap();
    let bookmarks = Bookmarks::new(root.path().join("bookmarks"));
    bookmarks.add("a", &create_scene(1)).unwrap();
    assert_eq!(Scene::load(root.path().join("synced/a.toml")).unwrap(), create_scene(1));
    symlink("../view.toml", bookmarks.directory().join(".last-view.toml")).unwrap();
    bookmarks.save_last_view(&create_scene(2)).unwrap();
    assert_eq!(Scene::load(root.path().join("view.toml")).unwrap(), create_scene(2));
}
