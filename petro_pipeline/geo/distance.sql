-- Metres between two nearby places. The series for the cosine is good to 0.1% up to 70 degrees of
-- latitude, and is several times faster than cos().
CREATE OR REPLACE TEMP MACRO shrink(square) AS 1 - square * (0.5 - square * (1 / 24 - square / 739));
CREATE OR REPLACE TEMP MACRO hypotenuse(east, north) AS sqrt(east * east + north * north);
CREATE OR REPLACE TEMP MACRO metres(lon1, lat1, lon2, lat2) AS
    {degree_m} * hypotenuse((lon2 - lon1) * shrink(lat1 * lat1 * 3.046174e-4::DOUBLE), lat2 - lat1);
CREATE OR REPLACE TEMP MACRO too_fast(length, seconds) AS length > greatest({shortest_jump}, {fastest} * seconds);
