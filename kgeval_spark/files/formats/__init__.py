"""One module for each file format, whose reader serves small and large inputs on every runtime.

Start at `registry`, which lists the formats of a graph. To add one, write a module with a function that
returns a `base.Reader`, and give it an entry there. `rdf` has the syntaxes of RDF, and `property_graphs` the
formats with nodes and edges, of which `property_graphs.langchain` is a short example.
"""
