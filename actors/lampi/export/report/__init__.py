"""A run as one web page. The Python gathers plain data, and the page's scripts lay it out."""
