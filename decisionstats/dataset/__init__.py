"""The decision dataset: its layout, reading, storage, history variables and examples."""
