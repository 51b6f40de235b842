"""Finding candidates by keyword, vector and date. An index holds nothing that the record cannot give again."""
