dist_doc_DATA += docs/testing.md
