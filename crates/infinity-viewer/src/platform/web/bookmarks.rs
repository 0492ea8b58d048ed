//! Bookmarks in the browser's local storage, and the current view in the URL.

use infinity_engine::{Error, Result, Scene};
use wasm_bindgen::JsValue;

use super::{get_window, to_write_error};

const BOOKMARK_PREFIX: &str = "infinity-engine/bookmarks/";
const LAST_VIEW_KEY: &str = "infinity-engine/last-view";
const STORAGE_NAME: &str = "the browser's local storage";

pub struct Bookmark {
    pub name: String,
    pub scene: Scene,
}

/// It has the methods of [`infinity_engine::Bookmarks`].
#[derive(Clone)]
pub struct Bookmarks;

fn access_storage<T>(access: impl FnOnce(&web_sys::Storage) -> Result<T, JsValue>) -> Result<T> {
    let storage = get_window().local_storage().and_then(|storage| storage.ok_or_else(|| "it is disabled".into()));
    storage.and_then(|storage| access(&storage)).map_err(to_write_error(STORAGE_NAME))
}

impl Bookmarks {
    /// Numbers the name if it is taken.
    pub fn add(&self, name: &str, scene: &Scene) -> Result<Bookmark> {
        access_storage(|storage| {
            let mut free_name = name.trim().to_owned();
            for number in 2.. {
                if storage.get_item(&format!("{BOOKMARK_PREFIX}{free_name}"))?.is_none() {
                    break;
                }
                free_name = format!("{} ({number})", name.trim());
            }
            storage.set_item(&format!("{BOOKMARK_PREFIX}{free_name}"), &scene.to_string())?;
            Ok(Bookmark { name: free_name, scene: scene.clone() })
        })
    }

    pub fn list(&self) -> Result<Vec<Result<Bookmark>>> {
        let mut entries = Vec::new();
        access_storage(|storage| {
            for index in 0..storage.length()? {
                let key = storage.key(index)?.unwrap_or_default();
                entries.extend(key.strip_prefix(BOOKMARK_PREFIX).map(String::from).zip(storage.get_item(&key)?));
            }
            Ok(())
        })?;
        entries.sort_by_cached_key(|(name, _)| name.to_lowercase());
        let parse_entry = |(name, text): (String, String)| match text.parse() {
            Ok(scene) => Ok(Bookmark { name, scene }),
            Err(cause) => Err(Error::InFile { path: name.into(), cause: Box::new(cause) }),
        };
        Ok(entries.into_iter().map(parse_entry).collect())
    }

    pub fn remove(&self, bookmark: &Bookmark) -> Result<()> {
        access_storage(|storage| storage.remove_item(&format!("{BOOKMARK_PREFIX}{}", bookmark.name)))
    }

    /// Also puts the scene in the URL's fragment, which no server receives.
    pub fn save_last_view(&self, scene: &Scene) -> Result<()> {
        let text = scene.to_string();
        let url = format!("#{}", js_sys::encode_uri_component(&text));
        let history = get_window().history();
        history
            .and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&url)))
            .map_err(to_write_error("the URL"))?;
        access_storage(|storage| storage.set_item(LAST_VIEW_KEY, &text))
    }

    /// The URL's scene or built-in place, or else the stored view.
    pub fn last_view(&self) -> Result<Option<Scene>> {
        let fragment = eframe::web::location_hash();
        match fragment.trim_start_matches('#') {
            "" => access_storage(|storage| storage.get_item(LAST_VIEW_KEY))?.map(|text| text.parse()).transpose(),
            name if !name.contains('=') => Scene::place(name).map(Some),
            text => text.parse().map(Some),
        }
    }
}
