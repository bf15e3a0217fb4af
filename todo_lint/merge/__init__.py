"""The three-way merge of each format."""
