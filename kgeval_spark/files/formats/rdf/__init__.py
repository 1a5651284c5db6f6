"""The syntaxes of RDF, and SPARQL's results. Oxigraph parses them, and `files.rdf` spells their terms."""
