"""Where frames come from: videos, folders of pictures, cameras and arrays."""
