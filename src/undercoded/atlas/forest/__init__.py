"""The MURAL forest: growing it, and the distances that its trees give."""
