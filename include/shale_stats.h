#ifndef SHALE_STATS_H
#define SHALE_STATS_H
#endif
