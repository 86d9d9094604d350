vinea_add_layer(metrics PUBLIC vinea_dataset PRIVATE vinea_media TBB::tbb)
