//! What the documents and their JSON Schemas share.

/// Marks a field that was added after its document's version was released. The field is always written, but its schema
/// must not require it, or older documents would no longer fit. Name this in `#[schemars(skip_serializing_if = "…")]`.
pub fn added_later<T>(_: &T) -> bool {
    false
}

/// Leaves out a field that has its default value. Name this in `#[serde(skip_serializing_if = "…")]`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
