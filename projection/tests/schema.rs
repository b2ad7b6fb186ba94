//! Keeps the published schema current. `UPDATE_EXPECT=1 cargo test` rewrites it.

#[test]
fn the_published_schema_is_the_one_that_the_types_give() {
    let schema = format!("{:#}\n", foldgate_projection::json_schema());
    expect_test::expect_file!["../../schema/foldgate.schema.json"].assert_eq(&schema);
}
