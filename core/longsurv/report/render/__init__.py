"""Reports as workbooks, documents, pictures, text and R scripts."""
