"""Jobs on collections of videos, and segmentation."""
